//! What an agent is given, within its budget.

use reckon::domain::Layer;
use reckon::ledger::settlements::Settlement;
use reckon::memory::{self, Concern, Context, ContextRequest};

use super::lab::{Lab, in_game, trial};

async fn load(lab: &Lab, task: &str, topic: Option<&str>, tokens: usize) -> Context {
    let request = ContextRequest { task: task.into(), game: Some("zuma".into()), topic: topic.map(Into::into), tokens };
    memory::context(&lab.workspace, &lab.state().await, &request).await.unwrap()
}

#[tokio::test]
async fn every_task_has_a_whole_playbook_with_steps_gates_and_dead_ends() {
    let lab = Lab::with_config("north_star = 'revenue'\n[games.zuma]\nhard_levels = [10, 20]").await;
    for task in ["triage", "levels", "traffic", "monetisation", "changes", "sceptic", "host", "settlement", "pitch"] {
        let context = load(&lab, task, None, 12_000).await;
        let loaded: Vec<_> = context.loaded.iter().map(|page| (&*page.id, page.clipped)).collect();
        assert_eq!(
            loaded,
            [("charter:portfolio", false), (&format!("playbook:{task}"), false), ("dossier:zuma", false)]
        );
        for text in ["North star: revenue", "## Steps", "## Gates", "## Dead ends", "hard on purpose: 10, 20"] {
            assert!(context.text.contains(text), "{task} lacks {text}");
        }
    }
}

#[tokio::test]
async fn lessons_are_those_in_scope_and_in_use_with_the_topic_first() {
    let lab = Lab::new().await;
    let about = |lever: &str, row| Settlement { lever: Some(lever.into()), ..row };
    let fluke = [about("ad-load", trial(4, 2.1)), about("ad-load", trial(5, -1.0))];
    lab.settle(&[trial(1, 5.0), trial(2, 5.0), about("reward", trial(3, 3.0)), in_game("other", trial(6, 5.0))]).await;
    lab.settle(&fluke).await;

    for (topic, order) in
        [(None, ["level-difficulty", "reward"]), (Some("bigger rewards"), ["reward", "level-difficulty"])]
    {
        let context = load(&lab, "levels", topic, 12_000).await;
        let lines = context.text.lines().filter(|line| line.starts_with("- [lesson:"));
        assert_eq!(lines.map(|line| line.split(' ').nth(5).unwrap()).collect::<Vec<_>>(), order);
    }
}

#[tokio::test]
async fn no_budget_is_ever_passed_and_long_pages_cannot_crowd_lessons_out() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 5.0)]).await;
    for file in ["charter", "playbooks/levels", "games/zuma"] {
        lab.site.write(&format!("knowledge/{file}.md"), "A rule, 一条规则.\n".repeat(2_000));
    }
    for budget in [0, 1, 7, 8, 50, 1_999, 2_000, 2_010, 3_000, 6_000, 50_000] {
        let context = load(&lab, "levels", None, budget).await;
        assert!(memory::tokens(&context.text) <= context.tokens && context.tokens <= budget, "{budget}");
        assert_eq!(context.loaded.iter().map(|item| item.tokens).sum::<usize>(), context.tokens);
        for page in &context.loaded {
            assert!(page.tokens <= if page.layer == Layer::Charter { 2_000 } else { 4_000 });
        }
        if budget >= 3_000 {
            let layers: Vec<_> = context.loaded.iter().map(|item| (item.layer, item.clipped)).take(4).collect();
            assert_eq!(
                layers,
                [(Layer::Charter, true), (Layer::Playbook, true), (Layer::Playbook, true), (Layer::Lesson, false)]
            );
        }
    }
    assert_eq!(lab.queue().await.iter().filter(|(_, concern)| *concern == Concern::OverBudget).count(), 3);
}
