package dev.varve.node.http;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.config.Units;
import dev.varve.node.fault.DevClusterClient;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.fault.TrafficFaults;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.FaultResponse;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Injects, lists and heals faults on any node, as {@code varve fault} does. */
record FaultRoutes(HttpServices services) {
    private static final int RESTART_MS = 150_000;
    private static final Set<Fault.Kind> TRAFFIC = Set.of(Fault.Kind.CUT, Fault.Kind.DELAY, Fault.Kind.DROP);
    private static final Set<Fault.Kind> TIMED =
            Set.of(Fault.Kind.DELAY, Fault.Kind.DELAY_ANSWERS, Fault.Kind.SLOW_DISK, Fault.Kind.SKEW);
    private static final Set<Fault.Kind> SHARED = Set.of(Fault.Kind.DROP, Fault.Kind.DROP_ANSWERS);
    private static final Set<Fault.Kind> ON_REPLICA =
            Set.of(Fault.Kind.CORRUPT, Fault.Kind.CORRUPT_INDEX, Fault.Kind.CRASH);

    /** {@code supervised} says that nodes can be killed, paused, wiped and restarted. */
    record FaultList(boolean supervised, List<String> faults, List<Integer> silentNodes) {}

    /**
     * The result of an injection that worked at least in part: {@code done} lists the faults that took effect, and
     * {@code unconfirmed} the rest.
     */
    record Injected(@JsonUnwrapped FaultList done, List<String> unconfirmed) {}

    record Injection(
            @Nullable String kind,
            @Nullable Integer node,
            @Nullable Integer peer,
            boolean oneWay,
            @Nullable String by,
            @Nullable Double share,
            @Nullable String topic,
            int partition,
            @Nullable Long offset,
            @Nullable String api,
            @Nullable String clientId,
            @Nullable Integer count,
            @Nullable String error) {}

    FaultList list(HttpRequest request) {
        return askAll(FaultRequest.newBuilder().setList(true).build());
    }

    FaultList heal(HttpRequest request) {
        return askAll(FaultRequest.newBuilder().setHeal(true).build());
    }

    Injected inject(HttpRequest request) {
        requireEnabled();
        List<String> done = new ArrayList<>();
        List<String> unconfirmed = new ArrayList<>();
        Set<Integer> silent = new TreeSet<>();
        HttpException first = null;
        for (Fault fault : partsOf(request.body(Injection.class))) {
            try {
                done.add(apply(fault));
            } catch (HttpException refusal) {
                first = first == null ? refusal : first;
                unconfirmed.add(FaultFormatter.unconfirmed(fault, Failures.describe(refusal)));
                if (refusal.status == 503) {
                    silent.add(fault.getNodeId());
                }
            }
        }
        if (done.isEmpty()) {
            throw requireNonNull(first);
        }
        return new Injected(
                new FaultList(DevClusterClient.ofThisNode().isPresent(), done, List.copyOf(silent)), unconfirmed);
    }

    private List<Fault> partsOf(Injection asked) {
        Fault fault = faultOf(asked);
        if (!TRAFFIC.contains(fault.getKind())) {
            return List.of(fault);
        }
        List<Integer> peers = asked.peer() != null
                ? List.of(requireNode(asked.peer()))
                : nodeIds().stream().filter(id -> id != fault.getNodeId()).toList();
        if (peers.isEmpty() || peers.contains(fault.getNodeId())) {
            throw HttpException.badRequest("traffic needs two different nodes");
        }
        return TrafficFaults.between(fault, peers, asked.oneWay());
    }

    private Fault faultOf(Injection asked) {
        Fault.Kind kind = Stream.of(Fault.Kind.values())
                .filter(each -> each != Fault.Kind.UNKNOWN
                        && each != Fault.Kind.UNRECOGNIZED
                        && HumanFormat.id(each).replace('_', '-').equals(asked.kind()))
                .findFirst()
                .orElseThrow(() -> HttpException.badRequest(
                        "kind must be one of the faults of 'varve fault', such as cut or slow-disk"));
        Fault.Builder fault = Fault.newBuilder().setKind(kind).setNodeId(requireNode(required(asked.node(), "node")));
        if (TIMED.contains(kind)) {
            fault.setMillis(Units.signedDuration("by", required(asked.by(), "by")));
        }
        if (SHARED.contains(kind)) {
            fault.setShare(Objects.requireNonNullElse(asked.share(), 1.0));
        }
        if (ON_REPLICA.contains(kind)) {
            fault.getPartitionBuilder()
                    .setTopic(required(asked.topic(), "topic"))
                    .setIndex(asked.partition());
            Optional.ofNullable(asked.offset()).ifPresent(fault::setOffset);
        }
        if (kind == Fault.Kind.FAIL_REQUESTS || kind == Fault.Kind.LOSE_ANSWERS) {
            Fault.Requests.Builder requests =
                    fault.getRequestsBuilder().setCount(Objects.requireNonNullElse(asked.count(), 1));
            Optional.ofNullable(asked.api()).ifPresent(requests::setApi);
            Optional.ofNullable(asked.topic()).ifPresent(requests::setTopic);
            Optional.ofNullable(asked.clientId()).ifPresent(requests::setClientId);
            requests.setError(kind == Fault.Kind.FAIL_REQUESTS ? required(asked.error(), "error") : "");
        }
        return fault.build();
    }

    private String apply(Fault fault) {
        FaultRequest request = FaultRequest.newBuilder().setInject(fault).build();
        FaultResponse response = DevClusterClient.FAULTS.contains(fault.getKind())
                ? ask(
                        DevClusterClient.ofThisNode()
                                .orElseThrow(() -> HttpException.badRequest(DevClusterClient.NEEDED)),
                        request)
                : ask(fault.getNodeId(), request);
        return response.getNote().isEmpty() ? FaultFormatter.sentence(fault) : response.getNote();
    }

    /**
     * Asks {@code varve dev} first, because healing resumes paused nodes. A node that it has just restarted has no
     * faults, and is not asked.
     */
    private FaultList askAll(FaultRequest request) {
        requireEnabled();
        List<Fault> faults = new ArrayList<>(DevClusterClient.ofThisNode()
                .map(dev -> ask(dev, request).getFaultsList())
                .orElse(List.of()));
        Set<Integer> absent = faults.stream()
                .filter(fault -> request.hasList() || fault.getKind() == Fault.Kind.KILL)
                .map(Fault::getNodeId)
                .collect(toSet());
        Map<Integer, CompletableFuture<AdminResponse>> answers = new TreeMap<>();
        nodeIds().stream()
                .filter(id -> !absent.contains(id))
                .forEach(id -> answers.put(
                        id,
                        services.replicaQueries()
                                .ask(
                                        id,
                                        ManagementMessage.Question.newBuilder()
                                                .setFault(request)
                                                .build(),
                                        HttpServices.ANSWER_MS)
                                .exceptionally(failure -> AdminResponse.getDefaultInstance())));
        answers.values()
                .forEach(answer -> faults.addAll(answer.join().getFault().getFaultsList()));
        return new FaultList(
                DevClusterClient.ofThisNode().isPresent(),
                faults.stream().map(FaultFormatter::sentence).toList(),
                answers.entrySet().stream()
                        .filter(answer -> answer.getValue().join().equals(AdminResponse.getDefaultInstance()))
                        .map(Map.Entry::getKey)
                        .toList());
    }

    private FaultResponse ask(int node, FaultRequest request) {
        return services.ask(node, ManagementMessage.Question.newBuilder().setFault(request), 400)
                .getFault();
    }

    private static FaultResponse ask(Address supervisor, FaultRequest request) {
        try {
            AdminResponse answer = AdminProtocol.ask(
                    supervisor, AdminRequest.newBuilder().setFault(request).build(), RESTART_MS);
            if (answer.hasError()) {
                throw HttpException.badRequest(answer.getError());
            }
            return answer.getFault();
        } catch (IOException e) {
            throw HttpException.unavailable("'varve dev' does not answer: " + Failures.describe(e));
        }
    }

    private Set<Integer> nodeIds() {
        Set<Integer> ids = new TreeSet<>(services.clusterAdmin().node().quorum().voterNodes());
        ids.addAll(services.metadata().image().nodes().keySet());
        return ids;
    }

    private int requireNode(int id) {
        if (!nodeIds().contains(id)) {
            throw HttpException.badRequest("there is no node %d; the nodes are %s".formatted(id, nodeIds()));
        }
        return id;
    }

    private void requireEnabled() {
        if (!services.config().faultsEnabled()) {
            throw new HttpException(
                    403,
                    "node " + services.config().nodeId()
                            + " injects no faults, for it was not started with faults.enable=true");
        }
    }

    private static <T> T required(@Nullable T value, String field) {
        if (value == null) {
            throw HttpException.badRequest("this fault needs the field " + field);
        }
        return value;
    }
}
