//! Types that are one word of text in files, JSON and the ledger.

pub trait Word: Sized {
    fn as_str(&self) -> &str;
    fn from_word(text: &str) -> Option<Self>;
}

/// Declares an enum whose variants are written in `snake_case`.
macro_rules! words {
    ($($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* })+) => {$(
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize, schemars::JsonSchema,
            strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
        )]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
        $(#[$meta])*
        pub enum $name { $($body)* }

        impl $crate::domain::Word for $name {
            fn as_str(&self) -> &str {
                <&'static str>::from(self)
            }

            fn from_word(text: &str) -> Option<Self> {
                text.parse().ok()
            }
        }
    )+};
}

/// Declares a type for one kind of id, so that it cannot be passed for another.
macro_rules! text_id {
    ($($(#[$meta:meta])* pub struct $name:ident;)+) => {$(
        $(#[$meta])*
        #[derive(
            Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize, schemars::JsonSchema,
        )]
        #[serde(transparent)]
        #[schemars(inline)]
        pub struct $name(pub String);

        impl $crate::domain::Word for $name {
            fn as_str(&self) -> &str {
                &self.0
            }

            fn from_word(text: &str) -> Option<Self> {
                Some(text.into())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(&self.0)
            }
        }
    )+};
}

pub(crate) use {text_id, words};
