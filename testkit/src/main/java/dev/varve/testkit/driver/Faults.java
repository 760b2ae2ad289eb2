package dev.varve.testkit.driver;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.dev.DevCluster;
import dev.varve.cli.dev.DevNode;
import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.fault.DevClusterClient;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.fault.TrafficFaults;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.FaultResponse;
import dev.varve.replication.Failures;
import dev.varve.testkit.VarveException;
import java.io.IOException;
import java.net.ConnectException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** Injects, lists and heals faults, each through the node or the supervisor that applies it, and records what it did. */
final class Faults {
    private static final int ANSWER_MS = 10_000;
    private static final int MAX_RECORDED = 1000;

    record Action(long atMs, String text) {}

    private final DevCluster cluster;
    private final ClusterView view;
    private final ArrayDeque<Action> actions = new ArrayDeque<>();

    Faults(DevCluster cluster, ClusterView view) {
        this.cluster = cluster;
        this.view = view;
    }

    void inject(Fault fault) {
        FaultRequest request = FaultRequest.newBuilder().setInject(fault).build();
        long atMs = System.currentTimeMillis();
        DevNode node = nodeOf(fault);
        String note = (DevClusterClient.FAULTS.contains(fault.getKind()) ? askSupervisor(request) : ask(node, request))
                .getNote();
        record(atMs, note.isEmpty() ? FaultFormatter.sentence(fault) : note);
    }

    /** Each direction is its sender's to apply. A node that is down sends nothing, and is left out. */
    void injectIntoTraffic(Fault fault, List<Integer> peers, boolean oneWay) {
        if (peers.isEmpty() || peers.contains(fault.getNodeId())) {
            throw new VarveException("traffic needs two different nodes");
        }
        TrafficFaults.between(fault, peers, oneWay).stream()
                .filter(direction -> direction.getNodeId() == fault.getNodeId()
                        || view.awake().contains(nodeOf(direction)))
                .forEach(this::inject);
    }

    void cutPower(List<DevNode> nodes) {
        nodes.forEach(node -> inject(Fault.newBuilder()
                .setKind(Fault.Kind.POWER_CUT)
                .setNodeId(node.id())
                .build()));
        Waits.until("the power cut has ended each process", () -> nodes.stream().noneMatch(DevNode::isAlive));
    }

    List<Fault> list() {
        return askAll(FaultRequest.newBuilder().setList(true).build());
    }

    void heal() {
        long atMs = System.currentTimeMillis();
        int healed = askAll(FaultRequest.newBuilder().setHeal(true).build()).size();
        if (healed > 0) {
            record(atMs, "Healed " + HumanFormat.count(healed, "fault") + ".");
        }
        Waits.until("every node serves clients", () -> cluster.nodes.stream().allMatch(DevNode::isServing));
    }

    synchronized List<Action> actions() {
        return List.copyOf(actions);
    }

    private synchronized void record(long atMs, String text) {
        if (actions.size() == MAX_RECORDED) {
            actions.removeFirst();
        }
        actions.addLast(new Action(atMs, text));
    }

    /** The running nodes come first, because a node that the supervisor starts may need them healed before it listens. */
    private List<Fault> askAll(FaultRequest request) {
        List<DevNode> paused = cluster.nodes.stream().filter(DevNode::isPaused).toList();
        List<Fault> faults = new ArrayList<>();
        view.awake().forEach(node -> faults.addAll(faultsOf(node, request)));
        faults.addAll(askSupervisor(request).getFaultsList());
        paused.stream().filter(node -> !node.isPaused()).forEach(node -> faults.addAll(faultsOf(node, request)));
        return faults;
    }

    private static List<Fault> faultsOf(DevNode node, FaultRequest request) {
        try {
            return ask(node, request).getFaultsList();
        } catch (VarveException e) {
            if (e.getCause() instanceof ConnectException) {
                return List.of(); // It has not listened since it started, so it has none.
            }
            throw e;
        }
    }

    private DevNode nodeOf(Fault fault) {
        return cluster.nodes.get(fault.getNodeId() - 1);
    }

    private static FaultResponse ask(DevNode node, FaultRequest request) {
        if (!node.isAlive() || node.isPaused()) {
            throw new VarveException("node %d is %s".formatted(node.id(), node.isAlive() ? "paused" : "down"));
        }
        try {
            AdminResponse response = AdminProtocol.ask(
                    node.address(), AdminRequest.newBuilder().setFault(request).build(), ANSWER_MS);
            if (response.hasError()) {
                throw new VarveException(response.getError());
            }
            return response.getFault();
        } catch (IOException e) {
            throw new VarveException("node %d does not answer: %s".formatted(node.id(), Failures.describe(e)), e);
        }
    }

    private FaultResponse askSupervisor(FaultRequest request) {
        try {
            return cluster.handle(request);
        } catch (IOException | CommandException e) {
            throw new VarveException(Failures.describe(e), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new VarveException("interrupted while a node was starting", e);
        }
    }
}
