use serde_json::json;

use super::*;

#[tokio::test]
async fn the_demo_finds_the_wall_fixes_it_and_learns() {
    if !has_browser() {
        return;
    }
    let site = Site { postgres: None, ..Site::new() };
    let ended = site.run(&["demo", "demo", "--deliver", "--json"]).ok().json();
    let id = ended["bet"]["id"].as_str().unwrap();
    let git = Git::new(&site.path("demo/games/flood"), NOW.parse().unwrap());
    let diff = git.run(&["diff", "--shortstat", "main", &format!("reckon/{id}")]).await.unwrap();
    assert_eq!(diff.trim(), "1 file changed, 1 insertion(+), 1 deletion(-)");
    let query = "select p.id, p.target, p.verdict, m.status from proposals p \
                 join experiments e on e.proposal = p.id join changes c on c.experiment = e.experiment \
                 join memories m on m.layer = 'lesson' and m.scope = p.game and m.lever = p.lever";
    let rows = site.run(&["-C", "demo", "sql", query, "--json"]).ok().json();
    assert_eq!(rows, json!([{ "id": id, "target": "level 5", "verdict": "confirmed", "status": "candidate" }]));
}
