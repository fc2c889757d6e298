//! The sentences that the terminal and the page share: the summary, and the remarks on each bot.

use std::cmp::Reverse;

use jiff::civil::Date;

use super::words::{self, counted, moment, names, number, period, share};
use super::{Advice, AuditReport, BotReport};
use crate::commands::audit::facts::LogFacts;
use crate::commands::audit::grade::Grade;
use crate::commands::audit::selection::BotSelection;
use crate::commands::audit::tally::{MAX_UNLISTED_BOTS, Traffic, day_of};
use crate::robots::prover::Access;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// How many problems the summary names.
const MAX_PROBLEMS: usize = 3;

/// Says which records were asked for, unless all were. It follows the words "Only requests".
pub(crate) fn describe_selection(only: &BotSelection, facts: &LogFacts) -> Option<String> {
    let mut parts = Vec::new();
    if !only.is_empty() {
        let purposes: Vec<_> =
            only.purposes().map(|name| format!("crawlers for {}", words::purpose(name))).collect();
        let all: Vec<&str> = only.names().chain(purposes.iter().map(String::as_str)).collect();
        parts.push(format!("of {}", names(&all)));
    }
    let bound = |time| format!("{} UTC", moment(time)).replace(" 00:00:00 UTC", "");
    parts.extend(facts.period.since.map(|since| format!("from {}", bound(since))));
    parts.extend(facts.period.until.map(|until| format!("before {}", bound(until))));
    if parts.is_empty() { None } else { Some(parts.join(" ")) }
}

impl AuditReport {
    /// The summary: any edit of robots.txt, the costliest problems, and the verdict on robots.txt.
    pub(crate) fn summary_sentences(&self) -> Vec<String> {
        let mut sentences = Vec::from_iter(self.edit_warning().map(|warning| warning.doubt.clone()));
        for (_, advice) in self.main_problems() {
            sentences.push(match self.cost_of(advice) {
                Some(cost) => format!("{} ({cost}).", advice.heading),
                None => format!("{}.", advice.heading),
            });
        }
        sentences.push(self.verdict());
        sentences
    }

    /// The first few problems, each with its position in the advice.
    pub(crate) fn main_problems(&self) -> impl Iterator<Item = (usize, &Advice)> {
        self.advice.iter().enumerate().filter(|(_, advice)| advice.is_problem()).take(MAX_PROBLEMS)
    }

    /// What an entry of the advice is about, such as `400 requests, 12 MB, 3 min of server time`.
    pub(crate) fn cost_of(&self, advice: &Advice) -> Option<String> {
        if advice.traffic.requests == 0 {
            return None;
        }
        let mut cost = self.describe_traffic(advice.traffic);
        if advice.is_problem()
            && advice.has_ended
            && let Some(last_seen) = advice.traffic.last_seen
        {
            cost += &format!("; ended on {}", words::date(self.day_of(last_seen)));
        }
        Some(cost)
    }

    /// The requests, and as much of their cost as the log shows.
    pub(crate) fn describe_traffic(&self, traffic: Traffic) -> String {
        let mut text = counted(traffic.requests, "request");
        if self.bytes.is_some() {
            text += &format!(", {}", words::bytes(traffic.bytes));
        }
        if self.has_durations {
            let kind = if self.is_own_crawl { "waiting" } else { "server time" };
            text += &format!(", {} of {kind}", words::time_taken(traffic.seconds()));
        }
        text
    }

    /// The date of a time in the user's zone.
    pub(crate) fn day_of(&self, time: Time) -> Date {
        day_of(time.millis, &self.context.zone)
    }

    /// Says in one sentence whether robots.txt was obeyed.
    pub(crate) fn verdict(&self) -> String {
        let mut clauses = vec![self.violations_clause()];
        if self.breaches() > 0 {
            clauses.push(format!("{} came faster than robots.txt asks", counted(self.breaches(), "request")));
        }
        if self.out_of_scope_urls.requests > 0 {
            clauses
                .push(format!("{} went out of scope", counted(self.out_of_scope_urls.requests, "request")));
        }
        if self.grades[Grade::Impostor] > 0 {
            clauses.push(format!(
                "{} only borrowed a crawler's name",
                counted(self.grades[Grade::Impostor], "request")
            ));
        }
        clauses.join("; ") + "."
    }

    fn violations_clause(&self) -> String {
        let offenders: Vec<_> = self.bots.iter().filter(|bot| bot.violations() > 0).collect();
        let source = |bot: &BotReport| {
            let relation = if self.is_only_claimed(bot) { "claiming to be" } else { "from" };
            format!("{relation} {}", bot.name)
        };
        let requests = counted(self.grades[Grade::Violation], "request");
        match offenders[..] {
            [] if self.records == 0 && self.skipped > 0 => {
                "None of the log's requests is among those asked for, so there is nothing to judge".to_owned()
            }
            [] if self.records == 0 => "The log holds no requests, so there is nothing to judge".to_owned(),
            [] if self.bots.is_empty() => "No request in the log says that it is from a crawler".to_owned(),
            [] if !self.context.has_rules => format!(
                "{} made {}, with no robots.txt given to check against",
                if self.is_own_crawl { "Your crawler" } else { "Crawlers" },
                counted(self.bot_traffic().requests, "request")
            ),
            [] if self.judged() == 0 => {
                "No crawler's request could be judged against a robots.txt".to_owned()
            }
            [] => format!(
                "No violation of robots.txt was found in {}",
                counted(self.judged(), "crawler request")
            ),
            // The worst offender may be among the bots that are only counted together, so none is named.
            [.., last] if last.is_pool() => format!("{requests} ignored robots.txt"),
            [only] => format!("{requests} {} ignored robots.txt", source(only)),
            [worst, ..] => {
                format!(
                    "{requests} ignored robots.txt, {} of them {}",
                    number(worst.violations()),
                    source(worst)
                )
            }
        }
    }

    /// Says what was read.
    pub(crate) fn extent(&self) -> String {
        let mut extent = format!("The log has {}", counted(self.records, "record"));
        if let Some(site) = &self.site {
            extent += &format!(" for {site:.100}");
        }
        if let Some(period) = period(self.first_seen, self.last_seen) {
            extent += &format!(" {period}");
        }
        if let Some(selection) = &self.context.selection {
            extent +=
                &format!(". Only requests {selection} count, which leaves out {} more", number(self.skipped));
        }
        extent + "."
    }

    /// The requests of all the bots, without impostors'.
    pub(crate) fn bot_traffic(&self) -> Traffic {
        self.bots.iter().map(|bot| bot.traffic).sum()
    }

    /// Explains the entry for the pooled bots, if there is one.
    pub(crate) fn pool_note(&self) -> Option<String> {
        let pool = self.bots.iter().find(|bot| bot.is_pool())?;
        Some(format!(
            "The log names more than {MAX_UNLISTED_BOTS} unknown crawlers. Those with the shortest names and \
             fewest digits are listed, and the rest are counted together as {}.",
            pool.name
        ))
    }

    /// The heading of a bot's section. It does not state as a fact a name that was only claimed.
    pub(crate) fn bot_heading(&self, bot: &BotReport) -> String {
        if self.is_only_claimed(bot) {
            format!("Requests claiming to be {}", bot.name)
        } else {
            bot.name.clone()
        }
    }

    /// What is known about a bot, a sentence each.
    pub(crate) fn remarks(&self, bot: &BotReport) -> Vec<String> {
        let mut remarks = Vec::new();
        let when =
            period(bot.first_seen, bot.last_seen).map(|period| format!(", {period}")).unwrap_or_default();
        remarks.push(format!("In all: {}{when}.", self.describe_traffic(bot.traffic)));
        if bot.verified {
            remarks.push("The requests judged here came from its operator's published addresses.".to_owned());
        }
        if bot.access == Access::Blocked {
            remarks.push("robots.txt asks it to stay out of the whole site.".to_owned());
        }
        if !self.is_own_crawl {
            remarks.extend(bot.violations_remark());
        }
        remarks.extend(bot.statuses_remark());
        remarks.push(match bot.robots_fetches {
            0 if self.is_own_crawl => "No fetch of robots.txt is in this log.".to_owned(),
            0 => "No fetch of robots.txt is in this log, which proves nothing: crawlers share cached copies."
                .to_owned(),
            1 => "It fetched robots.txt once.".to_owned(),
            count => format!("It fetched robots.txt {} times.", number(count)),
        });
        if bot.grades[Grade::Exempt] > 0 {
            remarks.push("Its operator documents that robots.txt does not bind it.".to_owned());
        }
        if bot.grades[Grade::Grace] > 0 {
            let requests = counted(bot.grades[Grade::Grace], "request");
            remarks.push(format!("It is not blamed for {requests} made around a change of the rules."));
        }
        if let Some(burst) = &bot.worst_burst {
            remarks.push(format!(
                "{} came too soon after the one before. robots.txt asks for {} s between requests, and the \
                 longest burst was {} {}.",
                counted(bot.breaches(), "request"),
                burst.crawl_delay,
                counted(burst.requests, "request"),
                period(Some(burst.first_seen), Some(burst.last_seen)).unwrap_or_default(),
            ));
        }
        remarks
    }
}

impl BotReport {
    /// Says what the server did with the bot's violations, if the log shows that.
    fn violations_remark(&self) -> Option<String> {
        if self.violations_served + self.violations_refused == 0 {
            return None;
        }
        let mut remark = format!(
            "Of {} that ignored robots.txt, the server delivered {} and blocked {}.",
            counted(self.violations(), "request"),
            number(self.violations_served),
            number(self.violations_refused)
        );
        let others = self.violations() - self.violations_served - self.violations_refused;
        if others > 0 {
            remark += &format!(
                " The other {} got a different answer, such as a redirect or \"not found\", or none that was logged.",
                number(others)
            );
        }
        if let Some(last_served) = self.last_served.filter(|_| self.is_refused_now()) {
            remark += &format!(" None was delivered after {} UTC.", moment(last_served));
        }
        Some(remark)
    }

    /// Lists the most common statuses that the bot got.
    fn statuses_remark(&self) -> Option<String> {
        const MAX_STATUSES: usize = 6;
        let total: u64 = self.statuses.values().sum();
        let mut statuses: Vec<_> = self.statuses.iter().collect();
        statuses.cold_sort_by_key(|&(_, count)| Reverse(count));
        let shown = statuses.iter().take(MAX_STATUSES);
        let parts: Vec<_> =
            shown.map(|&(status, &count)| format!("{status} ({})", share(count, total))).collect();
        if parts.is_empty() {
            None
        } else {
            Some(format!("It was answered with status {}.", parts.join(", ")))
        }
    }

    /// Says how many requests borrowed the bot's name, and lists up to `addresses` of the addresses that did
    /// so most often.
    pub(crate) fn impostors_remark(&self, addresses: usize) -> Option<String> {
        let count = self.grades[Grade::Impostor];
        if count == 0 {
            return None;
        }
        let mut remark = format!("{} only borrowed the name {}", counted(count, "request"), self.name);
        let top: Vec<_> =
            self.impostor_addresses.iter().take(addresses).map(|top| top.address.as_str()).collect();
        if !top.is_empty() {
            remark += &format!(", most often from {}", names(&top));
        }
        Some(remark + ".")
    }
}
