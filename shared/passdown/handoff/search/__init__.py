"""Looking things up in the sessions behind a handoff."""

from passdown.handoff.search.archive import Archive, Load
from passdown.handoff.search.results import Passage, SearchResults
from passdown.handoff.search.tool import SEARCH_TOOL, search_tool

__all__ = ["SEARCH_TOOL", "Archive", "Load", "Passage", "SearchResults", "search", "search_tool", "show"]


def search(job_id: str, query: str, load: Load, limit: int = 5) -> SearchResults:
    """The best passages of a job's session and of the sessions before it."""
    return Archive.of_job(job_id, load).search(query, limit)


def show(job_id: str, citation: str | int, load: Load) -> str:
    """One whole message: `12` or `#12` of the job's own session, `g1#12` of generation 1."""
    return Archive.of_job(job_id, load).show(str(citation))
