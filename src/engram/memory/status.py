"""A memory's four statuses, and the words in several languages that people use for each."""

from __future__ import annotations

from functools import cache

from engram.base.text import one_line, shorten

ACCEPTED, PROPOSED, REJECTED, RETIRED = STATUSES = ("accepted", "proposed", "rejected", "retired")
_LONGEST_UNKNOWN = 60
_MOST_CHARACTERS_READ = 100
_FIRST_CJK = "\u3000"

_WORDS = {
    ACCEPTED: """
        accepted, accept, active, adopted, agreed, amended, approved, complete,
        completed, current, decided, done, final, implementable, implemented,
        in effect, in force, in progress, live, merged, partially, partly,
        ratified, released, shipped, stable, accepté, acceptée, adopté,
        adoptée, validé, validée, akzeptiert, angenommen, aceptado, aceptada,
        aceito, aceita, accettato, принято, 承認, 採用, 採択, 已接受, 已采纳,
        已采用, 已通过, 已批准, 已实施, 采纳, 接受, 승인, 채택
    """,
    PROPOSED: """
        proposed, proposal, deferred, discussion, draft, drafting, idea,
        in discussion, in review, on hold, open, pending, postponed,
        provisional, review, rfc, tbd, tentative, todo, undecided,
        under consideration, under discussion,
        under review, wip, work in progress, proposé, proposée, brouillon,
        en cours, en attente, vorgeschlagen, entwurf, propuesto, propuesta,
        borrador, proposto, proposta, rascunho, bozza, предложено, черновик,
        提案, 下書き, 検討中, 草案, 提议, 제안, 초안
    """,
    REJECTED: """
        rejected, reject, decline, declined, denied, not accepted, not adopted, refused,
        wontfix, won t fix, won t do, rejeté, rejetée, refusé, refusée,
        abgelehnt, rechazado, rechazada, rejeitado, rejeitada, rifiutato,
        отклонено, 却下, 不採用, 已拒绝, 已否决, 거부, 반려
    """,
    RETIRED: """
        retired, abandoned, archived, canceled, cancelled, deprecated,
        dropped, expired, inactive, obsolete, obsoleted, outdated, removed,
        replaced, rescinded, reversed, reverted, revoked, superceded,
        superseded, superseeded, withdrawn, déprécié, dépréciée, obsolète,
        remplacé, remplacée, abandonné, abandonnée, veraltet, ersetzt,
        obsoleto, obsoleta, reemplazado, sustituido, substituído, устарело,
        заменено, 廃止, 非推奨, 置換, 撤回, 已废弃, 已弃用, 已取代, 已撤销, 폐기, 대체
    """,
}


def status_from(typed: str) -> str:
    """Turn a memory's `status` as typed into accepted, proposed, rejected or retired.

    An empty value means accepted, and an unknown one is kept as typed.
    """
    if typed.lower() in ("", "null", "~"):
        return ACCEPTED
    return read_status(typed) or shorten(one_line(typed), _LONGEST_UNKNOWN) or ACCEPTED


def can_supersede(status: str) -> bool:
    """Tell whether a memory with this status really replaces the memories in its `supersedes`."""
    return status in (ACCEPTED, RETIRED)


def describe_status(status: str) -> str:
    """Return a memory's status for display beside its title, labelled as unknown if it is."""
    return status if status in STATUSES else f"unknown status: {status}"


def read_status(text: str) -> str | None:
    """Return the memory status that a text's first words mean ("draft" is proposed), or None.

    Only the beginning counts, since what follows is often an aside.
    """
    if text in STATUSES:
        return text
    words = "".join(c if c.isalpha() else " " for c in text[:_MOST_CHARACTERS_READ].lower()).split()
    start = " ".join(words) + " "
    return next((status for status, phrases in _openings() if start.startswith(phrases)), None)


@cache
def _openings() -> list[tuple[str, tuple[str, ...]]]:
    """Return each status with the phrases that a text which means it may begin with."""
    # Chinese, Japanese and Korean attach endings to a word, so no space need follow it.
    openings = []
    for status, listed in _WORDS.items():
        phrases = map(str.strip, listed.split(","))
        openings.append((status, tuple(p if p >= _FIRST_CJK else f"{p} " for p in phrases)))
    return openings
