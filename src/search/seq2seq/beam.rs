//! The hypotheses of one sentence. Histories are links in a tree, so a step copies none of them.

use std::sync::Arc;

use foldhash::HashMap;

use super::loops::repeated_tail;
use super::{Hypothesis, Options, Request, Stopping};
use crate::lm::{Candidate, Info};
use crate::text::Token;

/// The parent of a history's first link.
const ROOT: usize = usize::MAX;

/// What every sentence's beam needs to know of the options and the model.
pub(super) struct Rules {
    beam: usize,
    n_best: usize,
    length_penalty: f64,
    stopping: Stopping,
    force_end: bool,
    stop_loops: bool,
    letters: Option<Arc<[u32]>>,
    threshold: f64,
    end_threshold: f32,
    end: Token,
    normalised: bool,
    /// One row may supply the whole next beam, and the end token besides.
    pub winners_per_row: usize,
}

impl Rules {
    pub fn new(options: &Options, info: &Info) -> Self {
        let greedy = options.beam == 1;
        Self {
            beam: options.beam,
            n_best: options.n_best,
            length_penalty: options.length_penalty.into(),
            stopping: if greedy { Stopping::Full } else { options.stopping },
            force_end: options.force_end,
            stop_loops: options.stop_loops,
            letters: options.letters.clone(),
            end_threshold: options.end_threshold,
            threshold: options.beam_threshold.into(),
            end: info.end,
            normalised: info.normalised,
            winners_per_row: if greedy { 1 } else { (options.beam + 1).min(info.vocabulary().len()) },
        }
    }

    fn rank(&self, total: f64, length: usize) -> f64 {
        total / (length as f64).powf(self.length_penalty)
    }
}

#[derive(Clone, Copy)]
struct Link {
    parent: usize,
    token: Token,
    score: f32,
}

#[derive(Clone, Copy)]
struct Live {
    link: usize,
    total: f64,
    /// The place, in the previous step's beam, of the hypothesis that this one extends.
    row: usize,
    /// A hash of its letters, where hypotheses are merged on them.
    letters: u64,
}

struct Finished {
    link: usize,
    total: f64,
    rank: f64,
    truncated: bool,
}

pub(super) struct Beam {
    /// The index of the sentence's request.
    pub request: usize,
    /// The tokens in each live hypothesis, forced ones included.
    pub length: usize,
    forced: usize,
    prompt: usize,
    limit: usize,
    /// The prompt, the forced tokens, and then every token that the search has kept.
    links: Vec<Link>,
    /// Best first; empty once the sentence is done.
    live: Vec<Live>,
    previous: Vec<Live>,
    /// For each hypothesis of `previous`, how many of its winners have been taken.
    taken: Vec<usize>,
    /// Best first, and at most a beam of them.
    finished: Vec<Finished>,
    looped: bool,
    /// The best total, and its link, with which each sequence of letters has been reached.
    reached: HashMap<u64, (f64, usize)>,
}

impl Beam {
    /// One live hypothesis, which may grow to `limit` tokens.
    pub fn new(index: usize, request: &Request<'_>, limit: usize) -> Self {
        let mut beam = Self {
            request: index,
            length: request.forced.len(),
            forced: request.forced.len(),
            prompt: request.prompt.len(),
            limit,
            links: Vec::new(),
            live: Vec::new(),
            previous: Vec::new(),
            taken: Vec::new(),
            finished: Vec::new(),
            looped: false,
            reached: HashMap::default(),
        };
        let given = request.prompt.iter().chain(request.forced);
        let link = given.fold(ROOT, |parent, &token| beam.link(parent, Candidate { token, score: 0.0 }));
        beam.live.push(Live { link, total: 0.0, row: 0, letters: 0 });
        beam
    }

    /// The number of live hypotheses.
    pub fn width(&self) -> usize {
        self.live.len()
    }

    pub fn is_done(&self) -> bool {
        self.live.is_empty()
    }

    /// Whether the search has yet to choose a token.
    pub fn is_new(&self) -> bool {
        self.length == self.forced
    }

    /// The tokens of live hypothesis `row`, newest first, back to the start of the prompt.
    pub fn history(&self, row: usize) -> impl Iterator<Item = Token> {
        self.path(self.live[row].link).map(|link| link.token)
    }

    /// For each live hypothesis, the row that it extends and the token that it adds.
    pub fn extensions(&self) -> impl Iterator<Item = (usize, Token)> {
        self.live.iter().map(|live| (live.row, self.links[live.link].token))
    }

    /// Takes one step, given each live hypothesis's best tokens in order.
    pub fn extend(&mut self, winners: &[Candidate], rules: &Rules) {
        std::mem::swap(&mut self.live, &mut self.previous);
        self.live.clear();
        self.length += 1;
        let at_limit = self.length == self.limit;
        if at_limit && rules.force_end {
            for row in 0..self.previous.len() {
                let Live { link, total, .. } = self.previous[row];
                let link = self.link(link, Candidate { token: rules.end, score: 0.0 });
                self.finish(link, total, true, rules);
            }
            return;
        }
        self.taken.clear();
        self.taken.resize(self.previous.len(), 0);
        let mut place = 0;
        // The total that would now be ranked level with the best finished hypothesis.
        let mut best = self.finished.first().map_or(f64::NEG_INFINITY, |best| best.rank / rules.rank(1.0, self.length));
        while if at_limit { place < rules.beam } else { self.live.len() < rules.beam } {
            let Some((row, winner, total)) = self.take_best(winners, rules.winners_per_row) else { break };
            if total < best - rules.threshold {
                break;
            }
            let ends = winner.token == rules.end;
            if ends && winner.score < winners[row * rules.winners_per_row].score - rules.end_threshold {
                continue;
            }
            if !ends && !at_limit {
                if !self.admit(row, winner, total, rules) {
                    continue;
                }
            } else if place < rules.beam {
                // An ending that would not have had a place in the beam does not count.
                let link = self.link(self.previous[row].link, winner);
                self.finish(link, total, !ends, rules);
            }
            (place, best) = (place + 1, best.max(total));
        }
        if rules.stop_loops {
            self.stop_loops(rules);
        }
        if self.is_settled(rules) {
            self.live.clear();
        }
    }

    /// Adds an extension to the beam, unless a rival that lives on has reached its letters with a better total.
    /// If the rival's was worse, what grew from the rival leaves the beam.
    fn admit(&mut self, row: usize, winner: Candidate, total: f64, rules: &Rules) -> bool {
        let Live { link: parent, mut letters, .. } = self.previous[row];
        let own = rules.letters.as_ref().map_or(0, |letters| letters[winner.token as usize]);
        if own != 0 {
            letters = (letters.rotate_left(23) ^ u64::from(own)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            if let Some(&(rival_total, rival)) = self.reached.get(&letters) {
                let links = &self.links;
                let descends = |live: &Live| {
                    let mut line = std::iter::successors(Some(live.link), |&link| Some(links.get(link)?.parent));
                    line.find(|&link| link <= rival) == Some(rival)
                };
                if rival_total >= total && self.live.iter().chain(&self.previous).any(descends) {
                    return false;
                }
                self.live.retain(|live| !descends(live));
                self.previous.iter_mut().filter(|live| descends(live)).for_each(|live| live.total = f64::NEG_INFINITY);
            }
            self.reached.insert(letters, (total, self.links.len()));
        }
        let link = self.link(parent, winner);
        self.live.push(Live { link, total, row, letters });
        true
    }

    /// Drops the live hypotheses that are in a loop. If the best is one, it is finished without its repeats.
    fn stop_loops(&mut self, rules: &Rules) {
        let mut history = Vec::new();
        for row in (0..self.live.len()).rev() {
            history.clear();
            history.extend(self.history(row).take(self.length - self.forced));
            let Some((period, repeats)) = repeated_tail(&history) else { continue };
            let Live { mut link, mut total, .. } = self.live.remove(row);
            if row == 0 {
                // One that left the same loop just before it showed would outrank this one, as repeats cost little.
                let mut finished = std::mem::take(&mut self.finished);
                finished.retain(|other| {
                    let tokens: Vec<Token> = self.path(other.link).map(|link| link.token).collect();
                    let own = &tokens[..tokens.len() - self.prompt - self.forced];
                    !own.windows(2 * period).any(|part| part == &history[..2 * period])
                });
                self.finished = finished;
                for _ in 0..repeats {
                    total -= f64::from(self.links[link].score);
                    link = self.links[link].parent;
                }
                self.length -= repeats;
                self.finish(link, total, false, rules);
                self.looped = true;
                self.live.clear();
            }
        }
    }

    /// The best finished hypotheses.
    pub fn results(&self, rules: &Rules) -> Vec<Hypothesis> {
        let result = |finished: &Finished| {
            let mut path: Vec<&Link> = self.path(finished.link).collect();
            path.truncate(path.len() - self.prompt);
            path.reverse();
            let token_scores = path.iter().map(|link| link.score).collect();
            path.pop_if(|link| link.token == rules.end);
            Hypothesis {
                tokens: path.iter().map(|link| link.token).collect(),
                token_scores,
                score: finished.rank as f32,
                total: finished.total,
                truncated: finished.truncated,
                looped: self.looped,
            }
        };
        self.finished.iter().take(rules.n_best).map(result).collect()
    }

    fn link(&mut self, parent: usize, Candidate { token, score }: Candidate) -> usize {
        self.links.push(Link { parent, token, score });
        self.links.len() - 1
    }

    fn path(&self, last: usize) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.links.get(last), |link| self.links.get(link.parent))
    }

    /// One step of a merge of the rows' winners: the best allowed extension not yet taken, and its total.
    fn take_best(&mut self, winners: &[Candidate], k: usize) -> Option<(usize, Candidate, f64)> {
        let mut best = (0, Candidate::NONE, f64::NEG_INFINITY);
        for (row, (live, &taken)) in self.previous.iter().zip(&self.taken).enumerate() {
            let winner = if taken < k { winners[row * k + taken] } else { Candidate::NONE };
            let total = live.total + f64::from(winner.score);
            if total > best.2 {
                best = (row, winner, total);
            }
        }
        self.taken[best.0] += 1;
        (best.2 > f64::NEG_INFINITY).then_some(best)
    }

    fn finish(&mut self, link: usize, total: f64, truncated: bool, rules: &Rules) {
        let rank = rules.rank(total, self.length);
        let place = self.finished.partition_point(|other| other.rank >= rank);
        self.finished.insert(place, Finished { link, total, rank, truncated });
        self.finished.truncate(rules.beam);
    }

    /// Whether the stopping rule says that no live hypothesis is worth another step.
    fn is_settled(&self, rules: &Rules) -> bool {
        let Some(worst) = self.finished.get(rules.beam - 1) else { return false };
        let steps_left = (self.limit - self.length) as f64;
        let hope = |live: &Live| {
            let now = rules.rank(live.total, self.length);
            let gain = f64::from(self.links[live.link].score);
            match rules.stopping {
                Stopping::Full => f64::NEG_INFINITY,
                Stopping::Heuristic if gain > 0.0 => now.max(rules.rank(live.total + gain * steps_left, self.limit)),
                Stopping::Heuristic => now,
                Stopping::Exact if rules.normalised => now.max(rules.rank(live.total, self.limit)),
                Stopping::Exact => f64::INFINITY,
            }
        };
        self.live.iter().all(|live| hope(live) <= worst.rank)
    }
}
