//! What `peek` shows: how an input is read, and its first records, for a person to check.

use std::fmt;
use std::sync::Arc;

use super::batch::{Batch, Batches, InputInfo};
use super::record::WantedFields;
use super::records::{RecordBuffer, Records};
use crate::util::error::Result;
use crate::util::pipeline::ChunkSource;
use crate::util::printable;

/// A longer value is shortened.
const MAX_CHARACTERS: usize = 200;

/// The fields that a preview shows.
pub(crate) const SHOWN: WantedFields = WantedFields {
    line: true,
    time: true,
    fetch_start: false,
    ip: true,
    status: true,
    user_agent: true,
    referer: true,
    forwarded_for: true,
    weight: true,
    duration: true,
    content_type: true,
    digest: true,
    hop_path: true,
    via: true,
    redirect: true,
    directives: false,
    usage: false,
    cells: false,
};

/// One input's container, encoding and format, the source of each field, and its first records.
/// It displays as a few lines of text.
#[derive(Clone, Debug)]
pub struct Preview {
    input: Arc<InputInfo>,
    /// Each record's line, and the names and values of its fields.
    records: Vec<(u64, Vec<(&'static str, String)>)>,
}

/// The names and values of a record's fields, without those that are empty.
fn shown(records: &Records<'_>, at: usize) -> Vec<(&'static str, String)> {
    let text = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        text.char_indices()
            .nth(MAX_CHARACTERS)
            .map_or_else(|| text.to_string(), |(end, _)| format!("{}...", &text[..end]))
    };
    let fields = records.fields(at);
    let first = match records.url(at) {
        Ok(url) => vec![("url", text(url.bytes))],
        Err(flaw) => {
            vec![("invalid", flaw.as_str().to_owned()), ("text", text(records.raw(at).trim_ascii()))]
        }
    };
    let others = [
        ("time", fields.time.map(|time| time.to_string())),
        ("ip", Some(text(fields.ip))),
        ("forwarded_for", Some(text(fields.forwarded_for))),
        ("status", fields.status.map(|status| status.to_string())),
        ("bytes", fields.size.map(|size| size.to_string())),
        ("user_agent", Some(text(fields.user_agent))),
        ("referer", Some(text(fields.referer))),
        ("weight", fields.weight.map(|weight| weight.to_string())),
        ("duration", fields.duration.map(|seconds| seconds.to_string())),
        ("content_type", Some(text(fields.content_type))),
        ("digest", Some(text(fields.digest))),
        ("hop_path", Some(text(fields.hop_path))),
        ("via", Some(text(fields.via))),
        ("redirect", Some(text(fields.redirect))),
    ];
    let others =
        others.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)));
    first.into_iter().chain(others).collect()
}

impl Batches<'_> {
    /// Gives `show` a preview of each input. No more of an input is read than its first `count` records need.
    pub(crate) fn preview(
        &mut self,
        count: usize,
        mut show: impl FnMut(Preview) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Batch::default();
        let mut buffer = RecordBuffer::default();
        let mut unfinished: Option<Preview> = None;
        let mut next_line = 1;
        loop {
            let has_batch = self.next(&mut batch);
            // An input with few records is shown when the next begins, and before any error about the next.
            let has_input_ended = batch.is_first || !matches!(has_batch, Ok(true));
            if has_input_ended && let Some(preview) = unfinished.take() {
                show(preview)?;
            }
            if !has_batch? {
                return Ok(());
            }
            let mut preview = unfinished
                .take()
                .unwrap_or_else(|| Preview { input: batch.input().clone(), records: Vec::new() });
            let mut records = batch.parse(SHOWN, &mut buffer)?;
            records.number_lines(&mut next_line);
            for at in 0..records.len().min(count - preview.records.len()) {
                preview.records.push((records.line(at), shown(&records, at)));
            }
            if preview.records.len() < count {
                unfinished = Some(preview);
            } else {
                self.skip_input();
                show(preview)?;
            }
        }
    }
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = &self.input;
        let container =
            if input.packing.is_empty() { "none".to_owned() } else { input.packing.join(", then ") };
        let fields_from = if input.sources.is_empty() {
            "their places in the format"
        } else {
            "these, the most trusted first"
        };
        writeln!(f, "{}", printable(&input.label))?;
        writeln!(f, "  container        {container}")?;
        writeln!(f, "  encoding         {}", input.encoding)?;
        writeln!(f, "  format           {}", input.description)?;
        if let Some(base) = &input.base {
            writeln!(f, "  base URL         {base}")?;
        }
        writeln!(f, "  fields from      {fields_from}")?;
        write_fields(f, &input.sources)?;
        for (line, fields) in &self.records {
            writeln!(f, "  line {line}")?;
            write_fields(f, fields)?;
        }
        Ok(())
    }
}

fn write_fields(f: &mut fmt::Formatter<'_>, fields: &[(&str, String)]) -> fmt::Result {
    for (name, value) in fields {
        writeln!(f, "    {name:15}{}", printable(value))?;
    }
    Ok(())
}
