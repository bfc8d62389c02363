//! The pages in real headless Chromium. `RECKON_TEST_BROWSER=1` opts in, and `RECKON_TEST_AXE` names axe.min.js.

use std::time::Duration;

use chromiumoxide::Page;
use chromiumoxide::cdp::browser_protocol::emulation::{MediaFeature, SetDeviceMetricsOverrideParams};
use chromiumoxide::cdp::browser_protocol::input::InsertTextParams;
use itertools::Itertools;
use reckon::deliver::browser::Browser;
use serde_json::json;

use super::fixture;
use super::served::Served;
use crate::support::Site;

const PHONE: (i64, i64) = (375, 667);

async fn launch(site: &Site, served: &Served) -> (Browser, Page) {
    let address = served.url.trim_start_matches("http://").parse().unwrap();
    let browser = Browser::launch(address, &site.path("profile")).await.unwrap();
    let page = browser.page().await.unwrap();
    page.execute(SetDeviceMetricsOverrideParams::new(PHONE.0, PHONE.1, 1.0, false)).await.unwrap();
    (browser, page)
}

async fn evaluate<T: serde::de::DeserializeOwned>(page: &Page, script: &str) -> Option<T> {
    page.evaluate_expression(script).await.ok()?.into_value().ok()
}

async fn click(page: &Page, selector: &str) {
    page.find_element(selector).await.unwrap_or_else(|_| panic!("no {selector}")).click().await.unwrap();
}

async fn fill(page: &Page, selector: &str, text: &str) {
    click(page, selector).await;
    page.evaluate_expression("document.activeElement.select()").await.unwrap();
    page.execute(InsertTextParams::new(text)).await.unwrap();
}

/// Waits until a loaded page shows `text`.
async fn see(page: &Page, text: &str) {
    let mut shown = String::new();
    for _ in 0..600 {
        shown = evaluate(page, "document.readyState == 'complete' ? document.body.innerText : ''")
            .await
            .unwrap_or_default();
        if shown.contains(text) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("no {text:?} in {shown}");
}

#[tokio::test]
async fn a_reviewer_does_the_mornings_work_on_a_phone() {
    if std::env::var_os("RECKON_TEST_BROWSER").is_none() {
        return;
    }
    let site = fixture::night("");
    site.write("notes.md", "# 第三关复盘\n\n降低难度以后，次日留存明显回升。\n");
    site.run(&["kb", "import", "notes.md"]).ok();
    let served = Served::start(&site);
    let (browser, page) = launch(&site, &served).await;

    page.goto(&served.url).await.unwrap();
    see(&page, "The data can be trusted").await;
    let bottom: f64 =
        evaluate(&page, "document.querySelector('.glance').getBoundingClientRect().bottom").await.unwrap();
    assert!(bottom <= PHONE.1 as f64, "the first screen ends at {bottom}");
    served.place(&fixture::bet("消消乐", "tutorial")).await;

    click(&page, "#decisions details summary").await;
    click(&page, "#decisions details[open] a").await;
    see(&page, "The rows it read").await;
    see(&page, "cleared").await;
    click(&page, ".kicker a").await;
    see(&page, "Your decision").await;
    click(&page, "#edit").await;
    see(&page, "Edit the bet").await;
    fill(&page, "[name=days]", "12").await;
    click(&page, "#save").await;
    see(&page, "It runs for 12 days").await;
    click(&page, "#approve").await;
    see(&page, "Approved by tester").await;

    click(&page, "[role=status] a").await;
    see(&page, "消消乐: tutorial").await;
    click(&page, "#reject summary").await;
    fill(&page, "#reject textarea", "教程刚改过").await;
    click(&page, "#reject button").await;
    see(&page, "Rejected by tester").await;

    click(&page, "button[value=zh]").await;
    see(&page, "处理记录").await;
    click(&page, "nav a[href='/knowledge']").await;
    see(&page, "下载 CSV").await;
    fill(&page, "[name=q]", "留存").await;
    click(&page, ".search button").await;
    see(&page, "第三关复盘").await;
    browser.close().await;

    let decided = site.sql("select game, state, days, author from proposals order by state");
    let decided = decided
        .iter()
        .map(|row| json!([row["game"], row["state"], row["days"], row["author"] == "tester"]))
        .collect_vec();
    assert_eq!(decided, [json!(["zuma", "approved", 12, false]), json!(["消消乐", "rejected", 7, true])]);
}

#[tokio::test]
async fn every_kind_of_page_fits_a_phone_and_passes_axe_in_light_and_dark() {
    let Some(axe) = std::env::var_os("RECKON_TEST_BROWSER").and(std::env::var_os("RECKON_TEST_AXE")) else { return };
    let axe = std::fs::read_to_string(axe).unwrap();
    let site = fixture::night("");
    super::text::add_transcript(&site).await;
    fixture::refuse_next(&site);
    let served = Served::start(&site);
    let kind = |path: &String| {
        let segments = path.split('?').next().unwrap().split('/').collect_vec();
        let has_variety = ["experiments", "batches"].contains(&segments[1]);
        (segments[1].to_owned(), segments.len(), (has_variety || path.contains("/new")).then(|| segments.concat()))
    };
    let paths = served.crawl("en").await.into_keys().unique_by(kind).chain(["/nowhere".into()]).collect_vec();
    let (browser, page) = launch(&site, &served).await;

    let mut faults = Vec::new();
    for path in &paths {
        page.goto(format!("{}{path}", served.url)).await.unwrap();
        page.evaluate_expression("document.querySelectorAll('details').forEach(part => part.open = true)")
            .await
            .unwrap();
        page.evaluate_expression(axe.as_str()).await.unwrap();
        if evaluate::<i64>(&page, "document.documentElement.scrollWidth").await.unwrap() > PHONE.0 {
            faults.push(format!("{path} is wider than the phone"));
        }
        for scheme in ["light", "dark"] {
            page.emulate_media_features(vec![MediaFeature::new("prefers-color-scheme", scheme)]).await.unwrap();
            let check = "axe.run().then(found => found.violations.map(rule => `${rule.impact} ${rule.id} ${rule.nodes[0].html}`))";
            let found: Vec<String> = page.evaluate(check).await.unwrap().into_value().unwrap();
            faults.extend(found.iter().map(|fault| format!("{path} ({scheme}): {fault}")));
        }
    }
    browser.close().await;
    println!("checked {} pages", paths.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
