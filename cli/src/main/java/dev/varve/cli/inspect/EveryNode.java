package dev.varve.cli.inspect;

import static java.util.stream.Collectors.toSet;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.node.config.Address;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.report.status.StatusReport;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.InspectRequest;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.proto.history.NodeHistory;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Asks about a topic through one node, and then directly each node that this one could not reach. So both sides of a cut are heard. */
record EveryNode(
        ClusterOptions cluster, String topic, @Nullable Integer partition) {
    private static final int DIRECT_MS = 3000;

    private InspectRequest request() {
        TopicNames.requireLegal(topic);
        InspectRequest.Builder request = InspectRequest.newBuilder().setTopic(topic);
        Optional.ofNullable(partition).ifPresent(request::setPartition);
        return request.build();
    }

    List<NodeHistory> histories() {
        return ask(
                AdminRequest.newBuilder().setHistory(request()).build(),
                answer -> answer.getHistory().getNodesList(),
                NodeHistory::getNodeId,
                NodeHistory::getProblem);
    }

    List<ReplicaReport> reports() {
        return ask(
                AdminRequest.newBuilder().setInspect(request()).build(),
                answer -> answer.getInspect().getReplicasList(),
                ReplicaReport::getNodeId,
                ReplicaReport::getProblem);
    }

    private <T> List<T> ask(
            AdminRequest request,
            Function<AdminResponse, List<T>> parts,
            ToIntFunction<T> nodeOf,
            Function<T, String> problemOf) {
        List<T> all = new ArrayList<>(parts.apply(cluster.ask(request)));
        Set<Integer> silent = all.stream()
                .filter(part -> !problemOf.apply(part).isEmpty())
                .map(nodeOf::applyAsInt)
                .collect(toSet());
        for (NodeHealth node : silent.isEmpty()
                ? List.<NodeHealth>of()
                : cluster.status(StatusRequest.getDefaultInstance()).getNodesList()) {
            int id = node.getNode().getNodeId();
            List<T> own = StatusReport.addressOf(node)
                    .filter(address -> silent.contains(id))
                    .flatMap(address -> askDirectly(address, request))
                    .stream()
                    .flatMap(answer -> parts.apply(answer).stream())
                    .filter(part -> nodeOf.applyAsInt(part) == id)
                    .toList();
            if (!own.isEmpty()) {
                all.removeIf(part -> nodeOf.applyAsInt(part) == id);
                all.addAll(own);
            }
        }
        return all;
    }

    private Optional<AdminResponse> askDirectly(Address node, AdminRequest request) {
        try {
            return Optional.of(cluster.connection().ask(node, request, DIRECT_MS));
        } catch (IOException down) {
            return Optional.empty();
        }
    }
}
