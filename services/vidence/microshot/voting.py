"""Majority voting: Bhattacharya, Yu and Chang (2014), Eq. 1 and Algorithm 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidence.common.storage.arrays import Array
from vidence.microshot.matches import Matches


@dataclass(frozen=True)
class Ballot:
    matches: Matches
    votes: Array  # one for each match


def nearest_of_all(shards: Sequence[Matches], neighbours: int) -> Matches:
    """Each mark's P nearest among those of every shard, in an order that sharding does not change."""
    found = Matches.joined(shards)
    found = found[np.lexsort((found.microshots, found.tie_breaks, -found.nearness, found.marks))]
    return found[np.arange(len(found.marks)) - np.searchsorted(found.marks, found.marks) < neighbours]


def cast(matches: Matches, weights: Array, temperature: float) -> Ballot:
    """Eq. 1, where `weights` is N − Q + i for each mark."""
    return Ballot(matches, weights[matches.marks] * np.exp(-matches.distances / temperature))


def averaged(ballots: Sequence[Ballot]) -> Ballot:
    """Late fusion. Descriptors differ in the scale of their distances, so each one's votes first sum to 1."""
    if len(ballots) == 1:
        return ballots[0]
    shares = [ballot.votes / (ballot.votes.sum() or 1) / len(ballots) for ballot in ballots]
    return Ballot(Matches.joined([ballot.matches for ballot in ballots]), np.concatenate(shares))


def count(ballot: Ballot) -> tuple[Array, Array, Array]:
    """Lines 10 to 12 of Algorithm 1: the videos' keys, summed votes and tie-breaks, the most votes first."""
    keys, firsts, parents = np.unique(ballot.matches.video_keys, return_index=True, return_inverse=True)
    totals, ties = np.bincount(parents, ballot.votes), ballot.matches.tie_breaks[firsts]
    order = np.lexsort((ties, -totals))
    return keys[order], totals[order], ties[order]
