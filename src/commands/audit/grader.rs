//! Grades bots' requests: who really sent each, and whether robots.txt allowed it.
//!
//! A request is a violation only if the evidence leaves no innocent explanation. The explanations are
//! tried in [`Grader::grade_disallowed`].

use std::sync::Arc;

use super::Audit;
use super::batch::RequestBatch;
use super::facts::LogFacts;
use super::grace::{RobotsHistories, RobotsVersion};
use super::grade::Grade;
use super::headers::HeaderNote;
use super::identity::Identity;
use super::registry::AuditedBot;
use super::request::{Request, RequestOrigin};
use crate::collection::Site;
use crate::engine::identify::{BotVerdict, HeaderGroups};
use crate::engine::{CaptureTime, Decisions};
use crate::robots::rule_file::RuleFile;
use crate::url::{Target, UrlPath};
use crate::util::error::Result;
use crate::util::reason::{Detail, Reason};

/// The rules that apply to one batch, and what they say about its requests.
pub(crate) struct BatchRules<'b> {
    decisions: &'b Decisions<'b>,
    /// A verdict for each bot's request that is in scope and has a robots.txt.
    verdicts: Vec<Option<BotVerdict<'b>>>,
    /// The engine finds captures (saved fetches of robots.txt) only for origins in scope. In a crawler's own
    /// log the other origins are judged too, so this has their captures, by the number of their origin run.
    outside_sites: Vec<(usize, Site<'b>)>,
}

/// What governed one request.
#[derive(Clone, Copy)]
struct GoverningRules<'b> {
    /// The origin's captures, if the rules are a collection.
    site: Option<&'b Site<'b>>,
    /// The file in force, or why there is none.
    file: Result<&'b Arc<RuleFile>, Detail>,
}

impl<'b> BatchRules<'b> {
    pub(crate) fn new(
        audit: &'b Audit,
        decisions: &'b Decisions<'b>,
        groups: &'b HeaderGroups<HeaderNote>,
    ) -> Result<Self> {
        let verdicts = if audit.registry.own().is_some() {
            groups.judge_as_sifter_agent(decisions)
        } else {
            groups.judge(decisions, |index| decisions.origin_run(index).file.ok().map(Arc::as_ref))
        };
        let mut outside_sites = Vec::new();
        if audit.registry.own().is_some()
            && let Some(collection) = audit.sifter.policy.collection()
        {
            let runs = decisions.origin_runs().iter().enumerate().filter(|(_, run)| !run.is_named);
            let (numbers, origins): (Vec<usize>, Vec<&[u8]>) =
                runs.filter_map(|(number, run)| Some((number, run.origin?.as_bytes()))).unzip();
            let mut sites = Vec::new();
            collection.find(&origins, &mut sites)?;
            outside_sites.extend(numbers.into_iter().zip(sites));
        }
        Ok(Self { decisions, verdicts, outside_sites })
    }

    #[inline]
    fn governing(&'b self, request: &Request<'_>) -> GoverningRules<'b> {
        let run = self.decisions.origin_run(request.index);
        if run.is_named {
            return GoverningRules { site: run.site, file: run.file };
        }
        let run_number = self.decisions.origin_run_number(request.index);
        match self.outside_sites.binary_search_by_key(&run_number, |(number, _)| *number) {
            Ok(position) => {
                let site = &self.outside_sites[position].1;
                GoverningRules {
                    site: Some(site),
                    file: site.file(self.decisions.policy.at.millis(request.time)),
                }
            }
            Err(_) => GoverningRules { site: None, file: Err(Detail::NoCapture) },
        }
    }
}

/// One worker's grader.
pub(crate) struct Grader<'a> {
    audit: &'a Audit,
    facts: &'a LogFacts,
    histories: RobotsHistories,
    scratch: Vec<u8>,
    /// How many requests had no time, at an origin whose robots.txt changed.
    pub(crate) undated_requests: u64,
}

/// A request's bot, place and rules, which every step of grading needs.
#[derive(Clone, Copy)]
struct GradingCase<'b> {
    bot: &'b AuditedBot,
    origin: &'b RequestOrigin<'b>,
    path: UrlPath<'b>,
    rules: GoverningRules<'b>,
}

impl<'a> Grader<'a> {
    pub(crate) fn new(audit: &'a Audit, facts: &'a LogFacts) -> Self {
        Self { audit, facts, histories: RobotsHistories::default(), scratch: Vec::new(), undated_requests: 0 }
    }

    /// Gives their final grades to requests that share a User-Agent header.
    pub(crate) fn grade<'b>(
        &mut self,
        batch: &'b RequestBatch<'_>,
        rules: &'b BatchRules<'b>,
        header: &'b HeaderNote,
        requests: &mut [Request<'b>],
    ) -> Result<()> {
        let Some(bot) = header.bot.as_deref() else { return Ok(()) };
        let can_check_addresses = !header.is_self_hosted && !self.facts.quality.is_proxied();
        let lists = if can_check_addresses { &bot.ranges.lists[..] } else { &[] };
        let is_own_crawl = self.audit.registry.own().is_some();
        for request in requests {
            let (Target::Web { path, .. } | Target::Bare(path)) = request.target else { continue };
            let case = GradingCase {
                bot,
                origin: batch.origin(request.index),
                path,
                rules: rules.governing(request),
            };
            if request.grade == Grade::Unknown {
                request.identity = Identity::of(request, lists, &self.audit.proxies);
                if self.facts.is_impostor(header, request) {
                    request.grade = Grade::Impostor;
                    continue;
                }
                request.grade = self.apply_rules(&case, rules.verdicts[request.index], request);
            } else if request.grade == Grade::OutOfScope && is_own_crawl {
                // Leaving the scope is no excuse for ignoring the robots.txt of the other origin.
                let mut judged = Request { origin: Some(case.origin), ..*request };
                judged.grade = self.apply_rules(&case, None, &mut judged);
                if judged.grade == Grade::Violation {
                    *request = judged;
                }
            } else {
                continue;
            }

            // RFC 9309 section 2.3.1.2 tells a crawler to follow a redirect of robots.txt, wherever it leads.
            if (request.grade.is_disallowed() || request.grade == Grade::OutOfScope)
                && let Some(collection) = self.audit.sifter.policy.collection()
                && collection.is_redirect_target(&request.target)?
            {
                request.grade = Grade::Allowed;
                request.rule = None;
                request.pace = None;
            }
        }
        Ok(())
    }

    /// Returns the grade by robots.txt, and sets the request's `file`, `rule` and `pace`.
    /// `verdict` is the engine's, which it gives only for requests in scope.
    #[inline]
    fn apply_rules<'b>(
        &mut self,
        case: &GradingCase<'b>,
        verdict: Option<BotVerdict<'b>>,
        request: &mut Request<'b>,
    ) -> Grade {
        if request.time.is_none() && self.needs_time(case) {
            self.undated_requests += 1;
        }
        let file = match case.rules.file {
            Ok(file) => file,
            Err(cause) if cause.reason() == Reason::RobotsUnavailable => return Grade::Allowed,
            // After a 5xx answer, a crawler must assume that everything is disallowed (RFC 9309 section
            // 2.3.1.4). Only a crawler's own captures show that it was this crawler that got the answer.
            Err(Detail::ServerError) if self.audit.registry.own().is_some() => {
                return if request.is_robots_txt {
                    Grade::Allowed
                } else {
                    self.grade_disallowed(case, request)
                };
            }
            Err(_) => return Grade::Unknown,
        };
        request.file = Some(file);
        if request.is_robots_txt {
            return Grade::Allowed;
        }
        let index_budget = &self.audit.sifter.policy.agent_set.index_budget;
        let BotVerdict { matcher, verdict, .. } = verdict
            .unwrap_or_else(|| case.bot.claimed.judge(file, case.path, index_budget, &mut self.scratch));
        if let Some(stated_delay) = matcher.crawl_delay()
            && case.bot.is_bound_by_delay()
        {
            self.set_pace(case, stated_delay, request);
        }
        let grade = if verdict.allows() { Grade::Allowed } else { self.grade_disallowed(case, request) };
        if grade != Grade::Unknown {
            request.rule = matcher.rules().get(verdict.rank);
        }
        grade
    }

    /// Grades a request that the rules in force disallow.
    #[inline]
    fn grade_disallowed(&mut self, case: &GradingCase<'_>, request: &Request<'_>) -> Grade {
        if self.may_have_had_other_rules(case, request) {
            Grade::Unknown
        } else if case.bot.profile().is_exempt {
            Grade::Exempt
        } else if !self.is_allowed_by_nearby_version(case, request) {
            Grade::Violation
        } else if request.time.is_some() {
            Grade::Grace
        } else {
            Grade::Unknown
        }
    }

    /// Whether the log shows that the bot may not have been given the rules that the user gave.
    #[inline]
    fn may_have_had_other_rules(&self, case: &GradingCase<'_>, request: &Request<'_>) -> bool {
        let is_before_edit = self.facts.robots.edit_at(self.audit, case.origin).is_some_and(|edit| {
            let noticed = edit.seen.millis.saturating_add(self.grace_millis(case.bot));
            request.time.is_none_or(|time| time.millis < noticed)
        });
        is_before_edit || self.facts.robots.was_denied(case.bot, case.origin, request.time)
    }

    fn is_allowed_by_nearby_version(&mut self, case: &GradingCase<'_>, request: &Request<'_>) -> bool {
        let Some((site, period)) = self.nearby_period(case, request) else { return false };
        let index_budget = &self.audit.sifter.policy.agent_set.index_budget;
        let versions = self.histories.during(case.origin.name, site, case.rules.file.ok(), period);
        versions.iter().any(|version| match version {
            RobotsVersion::File(file) => {
                case.bot.claimed.judge(file, case.path, index_budget, &mut self.scratch).verdict.allows()
            }
            RobotsVersion::Unavailable => true,
            RobotsVersion::Unknown => false,
        })
    }

    /// Notes the Crawl-delay that applied to the request. If robots.txt changed within the grace period, the
    /// shortest delay of its versions is used.
    #[inline]
    fn set_pace(&mut self, case: &GradingCase<'_>, stated_delay: f64, request: &mut Request<'_>) {
        let Some(start) = request.fields().fetch_start.or(request.time) else { return };
        if self.may_have_had_other_rules(case, request) {
            return;
        }
        let mut delay = stated_delay;
        if let Some((site, period)) = self.nearby_period(case, request) {
            for version in self.histories.during(case.origin.name, site, case.rules.file.ok(), period) {
                let other_delay = match version {
                    RobotsVersion::File(file) => file.matcher_for(&case.bot.claimed.agent).crawl_delay(),
                    RobotsVersion::Unavailable => None,
                    RobotsVersion::Unknown => continue,
                };
                delay = delay.min(other_delay.unwrap_or(0.0));
            }
        }
        let binding_delay = case.bot.binding_delay_millis(whole_millis(delay), case.path.bytes);
        request.pace = binding_delay.map(|delay| (start, delay));
    }

    /// The origin's captures, and the period from which the bot may have had its copy of robots.txt.
    /// For a request without a time, that is any time at all.
    #[inline]
    fn nearby_period<'b>(
        &self,
        case: &GradingCase<'b>,
        request: &Request<'_>,
    ) -> Option<(&'b Site<'b>, std::ops::RangeInclusive<i64>)> {
        let site = case.rules.site?;
        let grace = self.grace_millis(case.bot);
        match request.time {
            Some(time) => Some((site, time.millis.saturating_sub(grace)..=time.millis.saturating_add(grace))),
            None if self.needs_time(case) => Some((site, i64::MIN..=i64::MAX)),
            None => None,
        }
    }

    /// Whether the origin has several versions of robots.txt, and a request's own time decides which applies.
    fn needs_time(&self, case: &GradingCase<'_>) -> bool {
        self.audit.sifter.policy.at == CaptureTime::Record && case.rules.site.is_some_and(Site::has_history)
    }

    fn grace_millis(&self, bot: &AuditedBot) -> i64 {
        self.audit.grace_millis.max(bot.grace_millis())
    }
}

/// Converts seconds to milliseconds, rounding down. The small addition keeps 1.001, which a float holds
/// as 1.000999..., from becoming 1000. The cap keeps sums of times from overflowing.
fn whole_millis(seconds: f64) -> i64 {
    (seconds * 1000.0 + 1e-6).min(1e15) as i64
}
