package dev.varve.node.fault;

import dev.varve.proto.operations.Fault;
import java.util.List;
import java.util.stream.Stream;

/** Expands a network fault into one fault for each direction. Each is applied by the sending node. */
public final class TrafficFaults {
    private TrafficFaults() {}

    /** The faults between this fault's node and each of these peers. */
    public static List<Fault> between(Fault fault, List<Integer> peers, boolean oneWay) {
        return peers.stream()
                .flatMap(peer -> Stream.of(
                                fault.toBuilder().setPeerId(peer).build(),
                                fault.toBuilder()
                                        .setNodeId(peer)
                                        .setPeerId(fault.getNodeId())
                                        .build())
                        .limit(oneWay ? 1 : 2))
                .toList();
    }
}
