//! Ranking, languages, filters, and an index that agrees with the ledger.

use proptest::prelude::*;
use reckon::domain::{Layer, MemoryStatus, Move};
use reckon::ledger::memories::Segment;
use reckon::ledger::settlements::Settlement;
use reckon::memory::{self, Direction, Memory, Query};

use super::lab::{Lab, in_game, trial, words};
use crate::support::property_cases;

fn document(id: &str, text: &str) -> Memory {
    Memory::new(id, Layer::Archive, "", text)
}

fn archive(text: &str) -> Query {
    Query { layer: Some(Layer::Archive), ..words(text) }
}

#[tokio::test]
async fn chinese_questions_find_their_passage() {
    let lab = Lab::new().await;
    lab.put(&[
        document("retention", "降低第17关的难度之后，次日留存率明显回升。"),
        document("ads", "插屏广告出现得太频繁，玩家会提前离开，收入反而下降。"),
        document("saves", "云存档功能上线后，换手机的玩家可以保留进度。"),
        document("tutorial", "新手引导缩短到三步，完成引导的新玩家更多了。"),
        document("mixed", "Zuma的DAU在春节期间翻倍，猫主题皮肤最受欢迎。"),
    ])
    .await;
    assert_eq!(lab.ids(words("留存")).await, ["retention"]);
    for (question, id) in [
        ("广告太多会不会让收入下降？", "ads"),
        ("换了手机怎么保留游戏进度", "saves"),
        ("新手引导应该有几步？", "tutorial"),
        ("难度", "retention"),
        ("第 １７ 关", "retention"),
        ("ｄａｕ", "mixed"),
        ("猫", "mixed"),
    ] {
        assert_eq!(lab.ids(archive(question)).await[0], id, "{question}");
    }
}

#[tokio::test]
async fn english_is_stemmed_and_rare_words_and_titles_weigh_more() {
    let lab = Lab::new().await;
    lab.put(&[
        document("a", "booster prices and other matters"),
        Memory { claim: "Boosters".into(), ..document("b", "prices and other matters") },
        document("c", "café prices, prices, prices"),
    ])
    .await;
    assert_eq!(lab.ids(archive("What is the pricing of a booster?")).await, ["b", "a", "c"]);
    assert_eq!(lab.ids(archive("CAFE")).await, ["c"]);
    assert_eq!(lab.ids(archive("and other")).await.len(), 2, "stop words count where there is nothing else");
}

#[tokio::test]
async fn punctuation_is_harmless() {
    let lab = Lab::new().await;
    lab.put(&[document("a", "quokka")]).await;
    for query in
        ["\"quokka", "quokka*", "-quokka", "--quokka", "(quokka) AND", "quokka'; --", "%quokka_\\", "「quokka」？"]
    {
        let hits = lab.site.run(&["kb", "search", query, "--limit", "1", "--json"]).ok().json();
        assert_eq!(hits[0]["id"], "a", "{query}");
    }
    for query in ["", " ", "?!", "\"", "-", "🙂"] {
        assert_eq!(lab.site.run(&["kb", "search", query, "--json"]).ok().json(), serde_json::json!([]));
    }
}

#[tokio::test]
async fn filters_apply_before_the_limit() {
    let lab = Lab::with_config("[games.b]\naliases = ['Bubbles']").await;
    lab.settle(&[in_game("a", trial(1, 5.0)), in_game("a", trial(2, 5.0)), in_game("b", trial(3, 5.0))]).await;
    let lessons = Query { layer: Some(Layer::Lesson), limit: 1, ..words("retention") };
    let of_b = [lab.find("b", memory::Direction::Helps).await.unwrap().id.0];
    assert_eq!(lab.ids(Query { game: Some("Bubbles".into()), ..lessons.clone() }).await, of_b);
    assert_eq!(lab.ids(Query { status: Some(MemoryStatus::Candidate), ..lessons.clone() }).await, of_b);
    assert_eq!(lab.ids(Query { lever: Some("level-difficulty".into()), ..lessons.clone() }).await.len(), 1);
    assert!(lab.ids(Query { lever: Some("reward".into()), ..lessons }).await.is_empty());
}

#[tokio::test]
async fn a_hit_in_a_long_text_shows_the_passage_that_matches() {
    let lab = Lab::new().await;
    lab.put(&[document("a", &format!("{0}The quokka smiled. {0}", "Nothing here. ".repeat(200)))]).await;
    let hits = memory::search(&lab.workspace, &lab.state().await, &words("quokka")).await.unwrap();
    assert!(hits[0].basis.starts_with("…The quokka smiled.") && hits[0].basis.len() < 600);
}

proptest! {
    #![proptest_config(property_cases(4))]

    /// One ledger folds after each write, and the other never does.
    #[test]
    fn the_index_gives_what_reading_every_row_gives(
        commits in prop::collection::vec(prop::collection::vec((0..30, "[a-c留存率 ]{0,30}"), 1..20), 3..7),
    ) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (indexed, plain) = (Lab::new().await, Lab::new().await);
            for writes in &commits {
                let bulk = " ".repeat((150 << 10) / writes.len());
                let documents: Vec<_> = writes.iter().map(|(id, text)| document(&format!("d{id}"), &format!("{text}{bulk}"))).collect();
                for lab in [&indexed, &plain] {
                    lab.put(&documents).await;
                }
                memory::refresh(&indexed.workspace).await.unwrap();
                let mut answers = Vec::new();
                for lab in [&indexed, &plain] {
                    lab.remove(&documents[0]).await;
                    let query = Query { limit: 100, ..words("b ab c 留存 率 players") };
                    answers.push(memory::search(&lab.workspace, &lab.state().await, &query).await.unwrap());
                }
                assert_eq!(answers[0], answers[1]);
            }
            assert!(!indexed.state().await.all::<Segment>().await.unwrap().is_empty());
            assert!(plain.state().await.all::<Segment>().await.unwrap().is_empty());
        });
    }
}

#[tokio::test]
async fn a_move_is_found_by_what_people_call_it_in_either_language() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 4.0), Settlement { r#move: Some(Move::Up), ..trial(2, -4.0) }]).await;
    let (easier, harder) = (lab.helps().await.id.0, lab.find("zuma", Direction::Harms).await.unwrap().id.0);
    for (text, id) in [("easier levels", &easier), ("harder levels", &harder), ("降低难度对留存的影响", &easier)]
    {
        assert_eq!(&lab.ids(Query { layer: Some(Layer::Lesson), ..words(text) }).await[0], id, "{text}");
    }
    assert_eq!(lab.ids(Query { tried: true, ..words("harder") }).await, ["settlement:e2"]);
}
