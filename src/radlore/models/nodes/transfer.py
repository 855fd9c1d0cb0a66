"""Starting from another classifier's networks."""

from collections.abc import Sequence

from radlore.core.errors import DataError, listed
from radlore.models.nodes.data import NodeData
from radlore.models.nodes.member import Member
from radlore.models.nodes.model import PET_CT, NodeModel
from radlore.models.nodes.plan import Planned
from radlore.runtime.progress import log


def starting_points(source: NodeModel, data: NodeData, plan: Sequence[Planned]) -> dict[str, tuple[str, list[Member]]]:
    """For each planned model that the source can start: the name and members of the one that does."""
    source.description.require_unseen(data.patients, data.patches, "The model to start from")
    ct_only = [name for name in source.members if name != PET_CT]
    matches = {}
    for planned in plan:
        by_site = [source.description.ct_models[s] for s in planned.sites if s in source.description.ct_models]
        general = [] if planned.parent else sorted(ct_only, key=lambda name: name != "ct")[:1]
        candidates = [PET_CT] * (PET_CT in source.members) if planned.name == PET_CT else by_site + general
        if candidates:
            matches[planned.name] = candidates[0], source.members[candidates[0]]
        elif not planned.parent:
            log.warning("The model to start from has no network for %s, which starts afresh.", planned.name)
    if not matches:
        raise DataError(
            f"The model to start from has only {listed(source.members)}, and this cohort needs "
            f"{listed(planned.name for planned in plan)}. Choose one with the same modalities."
        )
    return matches
