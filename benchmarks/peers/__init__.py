"""Other engines that search the same logs."""

from benchmarks.peers.agentsview import Agentsview
from benchmarks.peers.dsh import Dsh
from benchmarks.peers.peer import Peer
from benchmarks.peers.plain import Plain

PEERS: dict[str, type[Peer]] = {"plain": Plain, "agentsview": Agentsview, "dsh": Dsh}
