//! The traffic of each day, and the tables that `--table` writes.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use jiff::civil::Date;
use strum::{IntoStaticStr, VariantArray};

use super::AuditReport;
use crate::commands::audit::crawl::{HOST_COLUMNS, SEED_COLUMNS, needs_own_crawl};
use crate::commands::audit::suspects;
use crate::commands::audit::tally::{DayCounts, Days, Merge, Traffic};
use crate::output::Output;
use crate::output::table::{CellType, TableOptions, TableWriter};
use crate::util::error::{Error, Result};
use crate::util::sort::ColdSort;

/// A table that [`AuditReport::write_table`] can write.
#[derive(Clone, Copy, Debug, Eq, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum AuditTable {
    /// `day,bot,requests,bytes,seconds,violations`: a row for each day and each bot or group of suspects
    /// that came on that day. Days follow the inputs' [time zone](crate::input::Inputs::time_zone).
    Days,
    /// For one's own crawl: a row for every host, with its requests, bytes, outcomes and duplicates.
    Hosts,
    /// For one's own crawl: `seed,fate,status,final_url` for each of its [seeds](crate::audit::AuditBuilder::seeds).
    Seeds,
}

impl AuditTable {
    pub(crate) fn columns(self) -> &'static [(&'static str, CellType)] {
        match self {
            Self::Days => &[
                ("day", CellType::Text),
                ("bot", CellType::Text),
                ("requests", CellType::Integer),
                ("bytes", CellType::Integer),
                ("seconds", CellType::Number),
                ("violations", CellType::Integer),
            ],
            Self::Hosts => &HOST_COLUMNS,
            Self::Seeds => &SEED_COLUMNS,
        }
    }
}

impl fmt::Display for AuditTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.into())
    }
}

impl FromStr for AuditTable {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names: Vec<String> = Self::VARIANTS.iter().map(Self::to_string).collect();
        match names.iter().position(|known| known.eq_ignore_ascii_case(name.trim())) {
            Some(position) => Ok(Self::VARIANTS[position]),
            None => {
                Err(Error::setting(format!("{name:?} is not a table; choose among {}", names.join(", "))))
            }
        }
    }
}

/// The daily traffic of the clients that are not bots. Each bot's is in its own report.
#[derive(Debug)]
pub(crate) struct DailyTraffic {
    /// By the id of the group.
    suspects: BTreeMap<u32, BTreeMap<Date, DayCounts>>,
    /// People, impostors and anything else.
    others: BTreeMap<Date, DayCounts>,
}

impl DailyTraffic {
    pub(crate) fn new(suspects: BTreeMap<u32, Days>, others: Days) -> Self {
        Self {
            suspects: suspects.into_iter().map(|(id, days)| (id, days.finish())).collect(),
            others: others.finish(),
        }
    }

    /// All the requests of suspected scrapers that have a time.
    pub(crate) fn suspect_traffic(&self) -> Traffic {
        self.suspects.values().flat_map(BTreeMap::values).map(|counts| counts.traffic).sum()
    }

    /// All the requests of people and other clients that have a time.
    pub(crate) fn other_traffic(&self) -> Traffic {
        self.others.values().map(|counts| counts.traffic).sum()
    }
}

/// Everything that happened on one day.
#[derive(Default)]
pub(crate) struct DayReport {
    /// The requests of all clients.
    pub(crate) total: DayCounts,
    /// The requests of each bot and group of suspects, by its name. The busiest comes first.
    pub(crate) clients: Vec<(String, DayCounts)>,
    pub(crate) suspect_requests: u64,
}

impl AuditReport {
    /// The days that have requests.
    pub(crate) fn days(&self) -> BTreeMap<Date, DayReport> {
        let mut days: BTreeMap<Date, DayReport> = BTreeMap::new();
        for (&date, &counts) in &self.daily.others {
            days.entry(date).or_default().total.merge(counts);
        }
        for (id, of_suspect) in &self.daily.suspects {
            for (&date, &counts) in of_suspect {
                let day = days.entry(date).or_default();
                day.suspect_requests += counts.traffic.requests;
                day.clients.push((suspects::report::name(*id), counts));
            }
        }
        for bot in &self.bots {
            for (&date, &counts) in &bot.days {
                days.entry(date).or_default().clients.push((bot.name.clone(), counts));
            }
        }
        for day in days.values_mut() {
            day.clients.cold_sort_by(|a, b| {
                b.1.traffic.requests.cmp(&a.1.traffic.requests).then_with(|| a.0.cmp(&b.0))
            });
            for (_, counts) in &day.clients {
                day.total.merge(*counts);
            }
        }
        days
    }

    /// Writes one of the report's tables.
    ///
    /// # Errors
    ///
    /// If the output cannot be written, or its name promises another format, or the audit lacks the
    /// settings that the table [needs](crate::audit::Audit::check_table).
    pub fn write_table(
        &self,
        table: AuditTable,
        options: impl Into<TableOptions>,
        output: &mut Output<'_>,
    ) -> Result<()> {
        let mut writer = TableWriter::new(table.columns(), options.into(), output)?;
        let crawl =
            self.analyses.crawl.as_ref().ok_or_else(|| needs_own_crawl(&format!("the table of {table}")));
        match table {
            AuditTable::Days => self.write_days(&mut writer, output)?,
            AuditTable::Hosts => crawl?.write_hosts(&mut writer, output)?,
            AuditTable::Seeds => crawl?.write_seeds(&mut writer, output)?,
        }
        writer.finish(output)
    }

    fn write_days(&self, writer: &mut TableWriter, output: &mut Output<'_>) -> Result<()> {
        for (date, day) in self.days() {
            let date = date.to_string();
            for (name, DayCounts { traffic, violations, .. }) in &day.clients {
                let cells = [
                    (&date).into(),
                    name.into(),
                    traffic.requests.into(),
                    self.bytes.and(Some(traffic.bytes)).into(),
                    self.seconds.and(Some(traffic.seconds())).into(),
                    (*violations).into(),
                ];
                writer.write_row(cells, output)?;
            }
        }
        Ok(())
    }
}
