//! `crawlsift index`. The tests of captures also compare an index's answers with its sources'.
#![cfg(feature = "index")]

use std::fs;
use std::io::{Read, Write};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::captures::{RULES, at, lines, moved, ok, record};
use crate::scratch::{Scratch, gzip};

fn many(hosts: std::ops::Range<usize>) -> String {
    lines(
        &hosts
            .map(|n| json!({"url": at(&format!("h{n}")), "body": format!("{RULES}Allow: /x{n}$")}))
            .collect::<Vec<_>>(),
    )
}

/// The `detail` of each host's `/x`.
#[track_caller]
fn details(scratch: &Scratch, collections: &str, hosts: &[&str]) -> Vec<String> {
    let flags = collections.replace(' ', " --robots-from ");
    let list: String = hosts.iter().map(|host| format!("https://{host}.example/x\n")).collect();
    scratch
        .run(&format!("check --columns detail --robots-from {flags}"), list)
        .rows()
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn added_merged_and_side_by_side_are_all_as_the_sources_together() {
    let scratch = Scratch::new();
    let old = [
        record("response", &at("a"), "Payload-Digest: sha1:A", ok(RULES)),
        record("response", &at("moved"), "", moved("https://cdn.example/rules")),
        record("response", &at("twice"), "", ok(RULES)),
        record("response", &at("broken"), "", "?"),
    ];
    let new = [
        record("response", "https://cdn.example/rules", "", ok(RULES)),
        record("response", &at("twice"), "", "HTTP/1.1 503 Busy\r\n\r\n"),
        record("response", &at("back"), "", moved(&at("a"))),
        record("revisit", &at("again"), "Payload-Digest: sha1:A", ok("")),
    ];
    scratch.write("old.warc", old.concat()).write("new.warc", new.concat());
    for command in [
        "old.warc -o old.db",
        "old.warc -o added.db",
        "--add new.warc -o added.db",
        "old.db new.warc -o merged.db",
        "added.db merged.db -o both.db",
    ] {
        scratch.run(&format!("index {command}"), "").says("old.warc, line").exits(0);
    }
    let hosts = ["moved", "twice", "back", "again"];
    let want = ["disallow_rule", "status_5xx", "disallow_rule", "disallow_rule"];
    for collections in ["old.warc new.warc", "added.db", "merged.db", "both.db", "old.db added.db"] {
        assert_eq!(details(&scratch, collections, &hosts), want, "{collections}");
    }
    assert_eq!(details(&scratch, "old.db new.warc", &hosts), want);
    assert_eq!(details(&scratch, "new.warc old.db", &["twice"]), ["disallow_rule"]);

    // A revisit waits for its original.
    scratch.run("index new.warc -o late.db", "").says("1 capture was broken").exits(0);
    for collections in ["late.db old.warc", "late.db old.db"] {
        assert_eq!(details(&scratch, collections, &["again"]), ["disallow_rule"], "{collections}");
    }
    scratch
        .run("index late.db old.warc -o whole.db", "")
        .says("5 origins: 6 captures, 1 distinct file\n")
        .exits(0);
    assert_eq!(details(&scratch, "whole.db", &["again"]), ["disallow_rule"]);
}

#[test]
fn version_1_is_still_read() {
    let (scratch, mut index) = (Scratch::new(), Vec::new());
    flate2::read::GzDecoder::new(&include_bytes!("index-v1.db.gz")[..]).read_to_end(&mut index).unwrap();
    scratch.write("v1.db", index).write("more.jsonl", many(0..1));
    let hosts = ["a", "moved", "again", "gone", "busy", "cut", "lost"];
    let want = [
        "disallow_rule",
        "disallow_rule",
        "disallow_rule",
        "status_4xx",
        "status_5xx",
        "no_capture",
        "no_capture",
    ];
    assert_eq!(details(&scratch, "v1.db", &hosts), want);
    let check = |flags: &str| {
        scratch.run(
            &format!("check --robots-from v1.db --columns detail {flags}"),
            "a.example/tdm\ncut.example/x\n",
        )
    };
    assert_eq!(
        check("--use ai-training").says("5 origins").says("3 captures were broken").rows(),
        ["tdm_reservation", "no_capture"]
    );
    assert_eq!(check("--robots-limit 27").rows(), ["no_matching_rule", "disallow_rule"]);
    assert_eq!(check("--at 2025-01-01").rows(), ["no_capture_yet", "no_capture"]);

    scratch.write("more.warc", record("response", &at("b"), "Payload-Digest: sha1:LOST", ok(RULES)));
    scratch.run("index --add more.warc -o v1.db", "").says("3 distinct files").exits(0);
    assert_eq!(details(&scratch, "v1.db", &["a", "lost"]), ["disallow_rule"; 2]);
}

/// The first release built this index from a JSON lines file and a folder. Each host but `page` has a
/// capture that it took for consent.
#[test]
fn version_1_gets_todays_rules_whether_it_is_read_merged_or_added_to() {
    let mut index = Vec::new();
    let compressed = &include_bytes!("index-v1-unsound.db.gz")[..];
    flate2::read::GzDecoder::new(compressed).read_to_end(&mut index).unwrap();
    let scratch = Scratch::new();
    scratch.write("v1.db", &index).write("added.db", &index).write("more.jsonl", many(0..1));
    scratch.run("index v1.db -o merged.db", "").exits(0);
    scratch.run("index --add more.jsonl -o added.db", "").exits(0);

    let cases = [
        ("challenge", "no_capture"),
        ("later-challenge", "disallow_rule"),
        ("accepted", "no_capture"),
        ("twice", "no_capture"),
        ("misnamed", "no_capture"),
        ("respelt", "disallow_rule"),
        ("saved-page", "no_capture"),
        ("page", "no_matching_rule"),
        ("forbidden", "status_4xx"),
    ];
    for name in ["v1.db", "merged.db", "added.db"] {
        assert_eq!(details(&scratch, name, &cases.map(|case| case.0)), cases.map(|case| case.1), "{name}");
        let command = format!("check --robots-from {name} --use ai-training --columns detail");
        let run = scratch.run(&command, "forbidden.example/x\n");
        assert_eq!(run.rows(), ["disallow_rule"], "{name}");
        assert!(run.stderr.contains("proxy.example") && !run.stderr.contains("hunter2"), "{}", run.stderr);
    }
}

/// Damages the header of the page that has `origin`'s capture, so that the page's last row is hidden.
fn hide_a_row(scratch: &Scratch, index: &str, origin: &str) -> Vec<u8> {
    const PAGE_SIZE: usize = 4096;
    /// The type of the leaf pages of a table without row ids, such as `captures`.
    const INDEX_LEAF: u8 = 10;
    let mut index = fs::read(scratch.path(index)).unwrap();
    let has_capture = |page: &[u8]| page.windows(origin.len()).any(|text| text == origin.as_bytes());
    let page = index.chunks_mut(PAGE_SIZE).find(|page| page[0] == INDEX_LEAF && has_capture(page)).unwrap();
    // This byte is the page's count of rows.
    page[4] -= 1;
    index
}

#[test]
fn an_older_capture_never_decides_in_place_of_a_hidden_one() {
    // An index of this size is not scanned when it is opened.
    let others = (0..100_000).map(|n| json!({"url": at(&format!("h{n}")), "status": 404}));
    let history = [("2026-01-01", ""), ("2026-02-01", RULES)]
        .map(|(time, body)| json!({"url": at("zz"), "time": time, "body": body}));
    let scratch = Scratch::new();
    scratch.write("robots.jsonl", lines(&others.chain(history).collect::<Vec<_>>()));
    scratch.run("index robots.jsonl -o robots.db", "").exits(0);
    assert_eq!(
        scratch.run("check --robots-from robots.db --columns eligible", "zz.example/x\n").rows(),
        ["false"]
    );

    scratch.write("damaged.db", hide_a_row(&scratch, "robots.db", "https://zz.example"));
    scratch.run("filter --robots-from damaged.db", "h1.example/x\n").exits(0);
    scratch
        .run("filter --robots-from damaged.db", "zz.example/x\n")
        .says("some captures are missing")
        .exits(2);
}

#[test]
fn a_capture_that_damage_hides_is_never_consent() {
    let scratch = Scratch::new();
    scratch.write("robots.jsonl", many(0..300)).run("index robots.jsonl -o robots.db", "").exits(0);
    scratch.write("damaged.db", hide_a_row(&scratch, "robots.db", "https://h77.example"));
    for command in [
        "filter --robots-from damaged.db --unknown allow",
        "index damaged.db -o merged.db",
        "index --add robots.jsonl -o damaged.db",
    ] {
        scratch.run(command, "h1.example/x\n").says("some captures are missing").exits(2);
    }
}

#[test]
fn an_index_in_a_folder_is_read_and_another_file_is_never_replaced() {
    let scratch = Scratch::new();
    scratch.write("old.jsonl", many(0..1)).write("all/new.jsonl", many(1..2));
    scratch.run("index old.jsonl -o all/old.db", "").exits(0);
    assert_eq!(details(&scratch, "all", &["h0", "h1"]), ["disallow_rule"; 2]);
    scratch.write("notes.txt", "Keep me.").run("index all -o notes.txt", "").says("notes.txt").exits(2);
    assert_eq!(scratch.read("notes.txt"), "Keep me.");
}

#[test]
fn an_index_that_is_cut_off_later_foreign_or_packed_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    scratch.write("robots.jsonl", many(0..300)).run("index robots.jsonl -o robots.db", "").exits(0);
    let whole = fs::read(scratch.path("robots.db")).unwrap();
    let with = |at: usize, byte| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    for (bytes, cause) in [
        (whole[..50].to_vec(), "cut off"),
        (whole[..whole.len() - 1].to_vec(), "cut off"),
        (with(63, 3), "format version 3"),
        (with(68, 0), "not one that crawlsift index made"),
    ] {
        scratch.write("bad.db", &bytes);
        for command in
            ["check --robots-from bad.db", "index --add robots.jsonl -o bad.db", "index bad.db -o new.db"]
        {
            assert_eq!(scratch.run(command, "h0.example\n").says(cause).exits(2), "");
        }
    }
    scratch
        .write("robots.db.gz", gzip(&whole))
        .run("check --robots-from robots.db.gz", "")
        .says("give the plain file")
        .exits(2);
    for (command, cause) in [
        ("robots.jsonl -o -", "plain file"),
        ("robots.jsonl -o new.db.gz", "plain file"),
        ("robots.jsonl -o robots.jsonl", "also an input"),
        ("--add robots.db -o robots.jsonl", "not an index"),
        ("--add robots.jsonl -o new.db", "cannot read new.db"),
    ] {
        scratch.run(&format!("index {command}"), "").says(cause).exits(2);
    }
    assert_eq!(scratch.files(), ["bad.db", "robots.db", "robots.db.gz", "robots.jsonl"]);
}

#[test]
fn damage_gives_an_error_or_changes_no_answer() {
    let scratch = Scratch::new();
    scratch.write("robots.jsonl", many(0..300)).run("index robots.jsonl -o robots.db", "").exits(0);
    scratch.write("urls", (0..300).map(|n| format!("https://h{n}.example/x{n}\n")).collect::<String>());
    let check = |index: &[u8]| {
        scratch.write("copy.db", index).run("check -q --robots-from copy.db --columns rule urls", "")
    };
    let whole = fs::read(scratch.path("robots.db")).unwrap();
    let (want, mut refused) = (check(&whole).exits(0).to_owned(), 0);
    for at in (4096..whole.len()).step_by(1021) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x11;
        let run = check(&damaged);
        refused += usize::from(run.status == 2);
        assert!(
            if run.status == 2 { run.stderr.contains("corrupt") } else { run.stdout == want },
            "byte {at}: {}",
            run.stderr
        );
    }
    assert!(refused > 10, "{refused}");
}

/// Returns when it has read most of `input`, and waits for more.
fn start(scratch: &Scratch, args: &[&str], input: &str) -> Child {
    let mut child = scratch.command(args).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    child
}

#[test]
fn a_failed_or_killed_run_leaves_the_earlier_index_as_it_was() {
    let (scratch, more) = (Scratch::new(), many(1..20_000));
    scratch.write("robots.jsonl", many(0..1)).run("index robots.jsonl -o robots.db", "").exits(0);
    let (earlier, packed) = (fs::read(scratch.path("robots.db")).unwrap(), gzip(&more));
    scratch
        .write("cut.gz", &packed[..packed.len() - 99])
        .run("index --add cut.gz -o robots.db", "")
        .says("cut off")
        .exits(2);
    assert_eq!(scratch.files(), ["cut.gz", "robots.db", "robots.jsonl"]);

    for args in [&["index", "-", "-o", "robots.db"][..], &["index", "--add", "-", "-o", "robots.db"]] {
        let mut child = start(&scratch, args, &more);
        if args.contains(&"--add") && cfg!(unix) {
            scratch.run("index --add robots.jsonl -o robots.db", "").says("another process").exits(2);
        }
        assert_eq!(details(&scratch, "robots.db", &["h0", "h1"]), ["disallow_rule", "no_capture"]);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(fs::read(scratch.path("robots.db")).unwrap() == earlier);
    }
    scratch.run("index --add - -o robots.db", more).says("20,000 origins").exits(0);
}

#[cfg(unix)]
#[test]
fn it_is_read_from_a_read_only_folder_with_any_name() {
    use std::os::unix::fs::PermissionsExt;
    let (scratch, path) = (Scratch::new(), "a?b#%20/r.db");
    scratch
        .write("a?b#%20/r.jsonl", many(0..1))
        .run(&format!("index a?b#%20/r.jsonl -o {path}"), "")
        .exits(0);
    let set_mode =
        |name, mode| fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(mode)).unwrap();
    set_mode(path, 0o444);
    set_mode("a?b#%20", 0o555);
    let changed = || scratch.path("a?b#%20").metadata().unwrap().modified().unwrap();
    let before = changed();
    assert_eq!(details(&scratch, path, &["h0"]), ["disallow_rule"]);
    assert_eq!(changed(), before, "nothing is made beside it");
    set_mode("a?b#%20", 0o755);
}
