package dev.varve.it.failover;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Three nodes in network namespaces of their own, on a bridge in a fourth, where the clients run. */
class NetworkPartitionIT {
    private static final String PREFIX = "varve-" + ProcessHandle.current().pid() + "-";
    private static final int HUB = 9;

    @TempDir
    Path directory;

    private final List<String> namespaces = new ArrayList<>();

    @AfterEach
    void deleteNamespaces() {
        namespaces.forEach(name -> Processes.runAsRoot("ip", "netns", "delete", name));
    }

    @Test
    @Tag("soak")
    void writesGoOnThroughPartitionsAndAllHealsAfterThem() throws Exception {
        Processes.installed("ip", "iproute2");
        Processes.installed("nft", "nftables");
        addNamespace(HUB);
        shell(
                HUB,
                "ip link add bridge0 type bridge && ip address add %s/24 dev bridge0 && ip link set bridge0 up"
                        .formatted(host(HUB)));
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(1, 2, 3)) {
            for (Server node : cluster.nodes) {
                addNamespace(node.id);
                shell(
                        HUB,
                        "ip link add port%d type veth peer name eth0 netns %s && ip link set port%d master bridge0 up"
                                .formatted(node.id, PREFIX + node.id, node.id));
                shell(
                        node.id,
                        "ip address add %s/24 dev eth0 && ip link set eth0 up && nft add table ip cut && nft 'add chain ip cut in { type filter hook input priority 0; }'"
                                .formatted(host(node.id)));
                node.wrapper = enter(node.id);
                node.settings.put(
                        "listeners",
                        "PLAINTEXT://%s:9092,CONTROLLER://%s:9093".formatted(host(node.id), host(node.id)));
                node.settings.put(
                        "controller.quorum.voters",
                        "1@%s:9093,2@%s:9093,3@%s:9093".formatted(host(1), host(2), host(3)));
            }
            cluster.start();
            varve(1, "before\n", "produce", "t").lines();

            // Node 1 leads the topic and the metadata. It can still send, but hears nobody.
            dropTrafficTo(1, 2, 3);
            eventually()
                    .untilAsserted(() -> assertThat(
                                    cluster.node(2).log() + cluster.node(3).log())
                            .contains("t-0: leads epoch"));
            varve(2, "one-way\n", "produce", "t").lines();

            // Node 3 still reaches both of the others, which cannot reach each other.
            shell(1, "nft flush chain ip cut in");
            dropTrafficTo(1, 2);
            dropTrafficTo(2, 1);
            varve(3, "partial\n", "produce", "t").lines();
            varve(3, "", "topic", "create", "made-meanwhile").lines();
            // A client may keep to whichever node it asked first, so each must name the leader.
            for (Server node : cluster.nodes) {
                ProcessBuilder metadata = Processes.kcat("-L", "-t", "t", "-b", host(node.id) + ":9092");
                metadata.command().addAll(0, enter(HUB));
                eventually()
                        .untilAsserted(() -> assertThat(Processes.run(metadata).output())
                                .contains(host(node.id) + ":9092/", "3 brokers")
                                .containsPattern("partition 0, leader [123],"));
            }

            cluster.nodes.forEach(node -> shell(node.id, "nft flush chain ip cut in"));
            cluster.awaitIdenticalReplicas("t-0");
            assertThat(varve(1, "", "consume", "t", "--from-beginning", "--max-messages", 3)
                            .lines())
                    .containsExactly("before", "one-way", "partial");
            for (Server node : cluster.nodes) {
                // It exits with 0 only if it could ask every replica through Pekko Cluster.
                eventually()
                        .untilAsserted(() -> varve(node.id, "", "segments", "t").lines());
            }
        }
    }

    private void addNamespace(int id) {
        Processes.runAsRoot("ip", "netns", "add", PREFIX + id);
        namespaces.add(PREFIX + id);
        shell(id, "ip link set lo up");
    }

    private static void dropTrafficTo(int node, int... senders) {
        IntStream.of(senders)
                .forEach(sender -> shell(node, "nft add rule ip cut in ip saddr " + host(sender) + " drop"));
    }

    private static Processes.Result varve(int through, String input, Object... arguments) {
        ProcessBuilder command = Processes.varve(
                Stream.concat(Stream.of(arguments), Stream.of("--bootstrap-server", host(through) + ":9092"))
                        .toArray());
        command.command().addAll(0, enter(HUB));
        return Processes.run(command, input);
    }

    private static void shell(int namespace, String script) {
        Processes.run(Processes.command("ip", "netns", "exec", PREFIX + namespace, "sh", "-c", script))
                .lines();
    }

    private static List<String> enter(int namespace) {
        return List.of("ip", "netns", "exec", PREFIX + namespace);
    }

    /** From a range that is set aside for examples. */
    private static String host(int id) {
        return "192.0.2." + id;
    }
}
