package dev.varve.node.fault;

import dev.varve.proto.operations.Fault;
import java.util.List;
import java.util.stream.Stream;

/** A fault on the traffic between nodes is one fault for each direction, which the node that sends holds. */
public final class TrafficFaults {
    private TrafficFaults() {}

    /** Between the fault's node and each of these peers. */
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
