//! The command line's help, as a snapshot, so that a change to the public interface is seen.

use crate::support::Site;

#[test]
fn the_list_of_commands_does_not_drift() {
    let help = Site::new().run(&["--help"]).ok().stdout;
    let lines: Vec<&str> = help.lines().filter(|line| !line.starts_with("  cluster")).collect();
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn every_command_explains_itself_with_an_example() {
    let site = Site::new();
    let help = site.run(&["--help"]).ok().stdout;
    let commands = regex::Regex::new(r"(?m)^  ([a-z]+)  +[A-Z]").unwrap();
    let names: Vec<_> = commands.captures_iter(&help).map(|found| found[1].to_owned()).collect();
    assert!(names.len() > 20, "{names:?}");
    for name in names.iter().filter(|name| !["help", "completions", "scorecard"].contains(&name.as_str())) {
        site.run(&[name, "--help"]).ok().says("Example");
    }
    site.run(&["completions", "bash"]).ok().says("nightly");
}
