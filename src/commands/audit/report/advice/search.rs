//! Advice on what keeps crawlers, and above all search engines, from the pages that they should get.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Advice, MAX_EXAMPLES, bots_where};
use crate::commands::audit::coverage::UrlFetches;
use crate::commands::audit::grade::Grade;
use crate::commands::audit::report::words::{self, counted, estimate, names_of, number, share};
use crate::commands::audit::report::{AuditReport, BotReport};
use crate::commands::audit::tally::{Merge, Ranking, Traffic, shortened};
use crate::robots::prover::Access;
use crate::util::sort::ColdSort;

/// A search crawler must have been refused this often before the report says so. Fewer refused requests could
/// just as well be a scanner's that borrowed the crawler's name.
const MIN_REFUSALS: u64 = 3;
/// A longer URL is truncated in a message.
const MAX_QUOTED_URL: usize = 120;

/// Whether this is a search crawler, and most of its allowed requests were answered 403 or 429.
pub(super) fn is_mostly_refused(bot: &BotReport) -> bool {
    let refused = bot.details.allowed_but_refused.requests;
    bot.is_search() && refused >= MIN_REFUSALS && refused * 2 > bot.grades[Grade::Allowed]
}

pub(super) fn allowed_but_refused(report: &AuditReport) -> Option<Advice> {
    let bots = bots_where(report, |bot| is_mostly_refused(bot) && !bot.is_unwanted)?;
    let refused: Traffic = bots.iter().map(|bot| bot.details.allowed_but_refused).sum();
    let is_verified = bots.iter().all(|bot| bot.verified);
    let message = format!(
        "robots.txt allowed {} of {}, but the server answered {} of them with 403 or 429. A firewall or a rate \
         limit may be keeping pages out of search results{}.",
        counted(bots.iter().map(|bot| bot.grades[Grade::Allowed]).sum(), "request"),
        names_of(&bots),
        number(refused.requests),
        if is_verified { "" } else { ", unless those requests only borrowed the name" }
    );
    let heading = format!("The server turns {} away", names_of(&bots));
    Some(Advice::new("allowed-but-refused", heading, message).with_traffic(refused))
}

/// `errors` are the bots' requests that got a 5xx answer, and `urls` are the URLs of those requests.
pub(super) fn server_errors(report: &AuditReport, errors: Traffic, urls: &Ranking<u64>) -> Option<Advice> {
    if errors.requests == 0 {
        return None;
    }
    let mut message = format!(
        "The server failed with a 5xx status on {} from crawlers.",
        counted(errors.requests, "request")
    );

    let mut errors_by_day = BTreeMap::new();
    for (&date, counts) in report.bots.iter().flat_map(|bot| &bot.days) {
        *errors_by_day.entry(date).or_insert(0) += counts.server_errors;
    }
    if let Some((date, count)) = errors_by_day.into_iter().max_by_key(|&(date, count)| (count, date))
        && count > 0
    {
        message += &format!(" The worst day was {}, with {}.", words::date(date), number(count));
        // A quarter of the day's requests is enough to be a likely cause.
        if let Some(day) = report.days().get(&date)
            && day.suspect_requests * 4 >= day.total.traffic.requests
        {
            let part = share(day.suspect_requests, day.total.traffic.requests);
            message += &format!(" Suspected scrapers made {part} of all requests on that day.");
        }
    }

    let counted_urls = urls.entries.iter().map(|(url, count)| {
        format!("{} ({})", quoted_url(report, url.as_bytes()), estimate(*count, urls.one_in))
    });
    let other_urls = urls.examples.iter().map(|(url, _)| quoted_url(report, url.as_bytes()));
    let examples: Vec<_> = counted_urls.chain(other_urls).take(MAX_EXAMPLES).collect();
    message += &format!(
        " The URLs that failed most often are {}. Search engines crawl less, and drop pages, when errors persist.",
        examples.join(", ")
    );
    Some(Advice::new("server-errors", "Crawlers got server errors".to_owned(), message).with_traffic(errors))
}

/// URLs of the sitemap that robots.txt disallows to a search crawler.
pub(super) fn sitemap_blocked(report: &AuditReport) -> Option<Advice> {
    let mut affected: Vec<_> =
        report.coverages().filter(|(_, coverage)| coverage.disallowed_urls().len() > 0).collect();
    // A crawler that is shut out of the whole site is probably meant to be, and makes a poor example.
    affected.cold_sort_by_key(|(bot, _)| bot.access == Access::Blocked);
    let ((bot, coverage), others) = affected.split_first()?;
    let examples: Vec<_> =
        coverage.disallowed_urls().take(MAX_EXAMPLES).map(|url| quoted_url(report, url)).collect();
    let mut message = format!(
        "robots.txt keeps {} from {} of the sitemap's {}, such as {}.",
        bot.name,
        number(coverage.disallowed_urls().len() as u64),
        counted(coverage.listed, "URL"),
        examples.join(", "),
    );
    if !others.is_empty() {
        let others: Vec<_> = others.iter().map(|(bot, _)| *bot).collect();
        message += &format!(" It also keeps {} from some.", names_of(&others));
    }
    message += " Allow them, or take them out of the sitemap.";
    Some(Advice::new("sitemap-blocked", "The sitemap lists pages that robots.txt blocks".to_owned(), message))
}

/// URLs of the sitemap that answered a search crawler with an error or a redirect.
pub(super) fn sitemap_errors(report: &AuditReport) -> Option<Advice> {
    let mut failed: BTreeMap<&[u8], UrlFetches> = BTreeMap::new();
    for (url, fetches) in report.coverages().flat_map(|(_, coverage)| coverage.failed_urls()) {
        failed.entry(url).or_default().merge(fetches);
    }
    if failed.is_empty() {
        return None;
    }
    let traffic: Traffic = failed.values().map(|fetches| fetches.failed).sum();
    let still_fails =
        |fetches: &UrlFetches| fetches.status().is_some_and(|status| status >= 300 && status != 304);
    let mut failed: Vec<_> = failed.into_iter().collect();
    failed.cold_sort_by_key(|(_, fetches)| Reverse((still_fails(fetches), fetches.failed.requests)));

    let failing: Vec<_> = failed.iter().filter(|(_, fetches)| still_fails(fetches)).collect();
    let mut message = format!(
        "{} of the sitemap answered a search crawler with an error or a redirect.",
        counted(failed.len() as u64, "URL")
    );
    if failing.is_empty() {
        let examples: Vec<_> =
            failed.iter().take(MAX_EXAMPLES).map(|(url, _)| quoted_url(report, url)).collect();
        message += &format!(" They include {}. Each was fine when it was last fetched.", examples.join(", "));
    } else {
        let describe = |(url, fetches): &&(&[u8], UrlFetches)| {
            format!("{} ({})", quoted_url(report, url), words::status(fetches.status().unwrap_or_default()))
        };
        message += &format!(
            " {} of them still did when last fetched, such as {}. Repair those pages, or list their new addresses.",
            number(failing.len() as u64),
            failing.iter().take(MAX_EXAMPLES).map(describe).collect::<Vec<_>>().join(", ")
        );
    }
    let heading = "The sitemap lists pages that fail or redirect".to_owned();
    Some(Advice::new("sitemap-errors", heading, message).with_traffic(traffic))
}

fn quoted_url(report: &AuditReport, url: &[u8]) -> String {
    shortened(report.url_within_site(&String::from_utf8_lossy(url)).as_bytes(), MAX_QUOTED_URL)
}
