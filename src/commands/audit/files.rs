//! The files that an audit writes, as the command and the Python package ask for them.
//!
//! The files are opened before the log is read, so that a mistake in one of their names costs no time.

use std::path::{Path, PathBuf};

use super::block_rules::is_snippet;
use super::coverage::COVERAGE_COLUMNS;
use super::traps::file::read_earlier_patterns;
use super::{Audit, AuditReport, AuditRows, AuditTable, Server};
use crate::input::Inputs;
use crate::output::table::CellType;
use crate::output::{Output, Outputs, ReportKind, TableOptions};
use crate::util::error::Result;

/// A file that is written from the finished report.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ReportFile {
    /// The report as an HTML page.
    Page,
    /// The report as JSON.
    Json,
    /// A row for each search crawler and sitemap URL.
    Coverage,
    /// One of the report's tables.
    Table(AuditTable),
    /// The rules that make a server refuse the offenders.
    BlockRules(Server),
    /// A regular expression for each crawler trap. The patterns that the file already has are kept.
    Traps,
}

/// The files that an audit writes. By default there are none.
#[derive(Clone, Debug, Default)]
pub struct AuditFiles {
    /// The files that are written from the finished report.
    pub reports: Vec<(ReportFile, PathBuf)>,
    /// The file for a row about each record.
    pub rows: Option<PathBuf>,
    /// The columns of those rows. If it is empty, they have the default columns.
    pub columns: Vec<String>,
    /// How all the tables are written.
    pub options: TableOptions,
    /// Whether the audit must finish even if the reader of a pipe stops, because its result is needed.
    pub must_finish: bool,
}

/// The files of an audit, open for writing.
pub struct OpenAuditFiles {
    reports: Vec<(ReportFile, Output<'static>)>,
    rows: AuditRows,
    rows_output: Option<Output<'static>>,
    options: TableOptions,
    /// What the file of traps held before this audit.
    earlier_patterns: String,
}

impl AuditFiles {
    /// Opens all the files.
    ///
    /// # Errors
    ///
    /// Fails if a file is unwritable, would replace an input or a file of another kind, or has a name
    /// that promises another format.
    pub fn open(&self, outputs: &mut Outputs) -> Result<OpenAuditFiles> {
        let mut rows = AuditRows::new(self.options);
        if !self.columns.is_empty() {
            rows = rows.columns(&self.columns)?;
        }
        let rows_kind = ReportKind::Table { known: &AuditRows::column_names(), chosen: &rows.chosen_names() };
        let mut rows_output = outputs.open_report(self.rows.as_deref(), rows_kind)?;

        let mut reports = Vec::new();
        let mut earlier_patterns = String::new();
        for (file, path) in &self.reports {
            if let Some(output) = self.open_report(outputs, *file, path)? {
                reports.push((*file, output));
            }
            if matches!(file, ReportFile::Traps) {
                earlier_patterns = read_earlier_patterns(path)?;
            }
        }
        if self.must_finish {
            for output in reports.iter_mut().map(|(_, output)| output).chain(&mut rows_output) {
                output.owe_result();
            }
        }
        Ok(OpenAuditFiles { reports, rows, rows_output, options: self.options, earlier_patterns })
    }

    fn open_report(
        &self,
        outputs: &mut Outputs,
        file: ReportFile,
        path: &Path,
    ) -> Result<Option<Output<'static>>> {
        let kind = match file {
            ReportFile::Page => ReportKind::Page("audit"),
            ReportFile::Json => ReportKind::Json(&["summary", "records", "grades"]),
            ReportFile::BlockRules(_) => ReportKind::Other(is_snippet),
            ReportFile::Coverage => return self.open_table(outputs, &COVERAGE_COLUMNS, path),
            ReportFile::Table(table) => return self.open_table(outputs, table.columns(), path),
            // This file's kind is not checked here, because `read_earlier_patterns` checks it.
            ReportFile::Traps => return outputs.open_optional(Some(path)),
        };
        outputs.open_report(Some(path), kind)
    }

    fn open_table(
        &self,
        outputs: &mut Outputs,
        columns: &[(&str, CellType)],
        path: &Path,
    ) -> Result<Option<Output<'static>>> {
        let names: Vec<&str> = columns.iter().map(|&(name, _)| name).collect();
        let output = outputs.open_report(Some(path), ReportKind::Table { known: &names, chosen: &names })?;
        if let Some(output) = &output {
            self.options.style_for(output)?;
        }
        Ok(output)
    }
}

impl OpenAuditFiles {
    /// Returns whether the rows go to a terminal, where a progress bar would disturb them.
    pub fn is_terminal(&self) -> bool {
        self.rows_output.as_ref().is_some_and(Output::is_terminal)
    }

    /// Runs the audit and writes every file. The files appear when the caller gives the returned
    /// outputs to [`commit`](crate::output::commit).
    ///
    /// # Errors
    ///
    /// Those of [`Audit::run`]. It also fails if a table needs a setting that the audit lacks.
    pub fn run(mut self, audit: &Audit, inputs: Inputs<'_>) -> Result<(AuditReport, Vec<Output<'static>>)> {
        for (file, _) in &self.reports {
            if let ReportFile::Table(table) = file {
                audit.check_table(*table)?;
            }
        }
        let report = match &mut self.rows_output {
            Some(output) => audit.run_with_rows(inputs, &self.rows, output)?,
            None => audit.run(inputs)?,
        };
        let mut outputs = Vec::new();
        for (file, mut output) in self.reports {
            match file {
                ReportFile::Page => output.write(report.to_html().as_bytes())?,
                ReportFile::Json => report.write_json(&mut output)?,
                ReportFile::Coverage => report.write_coverage(self.options, &mut output)?,
                ReportFile::Table(table) => report.write_table(table, self.options, &mut output)?,
                ReportFile::BlockRules(server) => output.write(report.block_rules(server).as_bytes())?,
                ReportFile::Traps => output.write(report.trap_patterns(&self.earlier_patterns).as_bytes())?,
            }
            outputs.push(output);
        }
        outputs.extend(self.rows_output);
        Ok((report, outputs))
    }
}
