//! An approved bet's steps, each one a task.
