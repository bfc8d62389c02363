//! Seeded damage to sound files of every format. No reader may panic, and none may lose a row without a word.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const ROWS: usize = 12;
const MUTANTS: usize = 150;
const BYTES: &[u8] = b"\"\"\"\",,;\t\n\n\r #{}[]:0a.\0\xff\xe4";

fn mutate(bytes: &[u8], random: &mut StdRng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.random_range(1..=2) {
        let (at, byte) = (random.random_range(0..bytes.len()), BYTES[random.random_range(0..BYTES.len())]);
        match random.random_range(0..4) {
            0 => bytes.insert(at, byte),
            1 => bytes[at] = byte,
            2 => bytes[at] ^= 1 << random.random_range(0..8),
            _ => _ = bytes.remove(at),
        }
    }
    bytes
}

fn table(header: &str, row: impl Fn(usize) -> String) -> String {
    (0..ROWS).fold(format!("{header}\n"), |text, index| text + &row(index) + "\n")
}

#[tokio::test]
async fn damaged_files_never_panic_and_never_lose_a_row_silently() {
    let games = table("date,game,players,note", |index| format!("{DAY},game{index},{},fine", 100 + index));
    let players =
        table("experiment,variant,unit,rounds,country", |index| format!("e,arm{},u{index},{index}.5,DE", index % 2));
    let (site, mut random, mut refused) = (Site::new(), StdRng::seed_from_u64(1), 0);
    let workspace = site.open().await;
    for (source, csv) in [("games", games), ("ab_units", players)] {
        let quoted: String = csv.lines().map(|line| format!("\"{}\"\r\n", line.replace(',', "\";\""))).collect();
        let forms = [
            csv.clone().into(),
            quoted.into(),
            gzip(&csv),
            json_lines(&csv).into(),
            parquet(&csv),
            xlsx(&[("a", &csv)]),
        ];
        let name = format!("inbox/{DAY}/{source}.csv");
        for mutant in
            forms.iter().flat_map(|form| std::iter::repeat_n(form, MUTANTS)).map(|form| mutate(form, &mut random))
        {
            site.write(&name, &mutant);
            let contents = read_day(&workspace, DAY).await;
            let is_told = !contents.problems.is_empty() || contents.warnings.iter().any(|it| it.rule == "unread_rows");
            refused += usize::from(is_told);
            assert!(is_told || contents.files[0].rows == ROWS as u64, "{}", String::from_utf8_lossy(&mutant));
        }
        std::fs::remove_file(site.path(&name)).unwrap();
    }
    println!("{refused} of {} mutants were refused; the others kept every row", 12 * MUTANTS);
    assert!((MUTANTS..12 * MUTANTS).contains(&refused));
}
