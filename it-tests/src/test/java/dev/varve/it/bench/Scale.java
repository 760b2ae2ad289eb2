package dev.varve.it.bench;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.Producer;

/** Start-up time, idle cost and failover time with many partitions, and the cost of many connections. */
record Scale(BenchCluster cluster, ObjDoubleConsumer<String> figures) {
    private static final Duration REST = Duration.ofSeconds(10);
    private static final int PARTITIONS_IN_A_TOPIC = 1000;

    private interface Work {
        void run() throws Exception;
    }

    /** The nodes must not have been started. */
    void partitions(int count) throws Exception {
        time("Start to first acknowledgement", cluster::start);
        int each = Math.min(count, PARTITIONS_IN_A_TOPIC);
        List<String> topics = new ArrayList<>();
        try (Producer<byte[], byte[]> producer = cluster.producer()) {
            Work writeToAll = () -> {
                for (String topic : topics) {
                    BenchCluster.writeToAll(producer, topic, each);
                }
            };
            time("Creating the partitions and writing to each", () -> {
                while (topics.size() * each < count) {
                    topics.add("many" + topics.size());
                    cluster.create(topics.get(topics.size() - 1), each, Map.of());
                }
                writeToAll.run();
            });
            idle();
            time("`kill -9` of a node, until every partition has taken a write", () -> {
                cluster.kill(1);
                writeToAll.run();
            });
            time("Restart of a killed node, until all its replicas are in sync", () -> {
                cluster.start(1);
                topics.forEach(cluster::awaitInSync);
            });
            time(
                    "Creating 300 more topics, of one partition each",
                    () -> cluster.admin
                            .createTopics(IntStream.range(0, 300)
                                    .mapToObj(at -> new NewTopic("small" + at, 1, (short) BenchCluster.IDS.size()))
                                    .toList())
                            .all()
                            .get());
        }
    }

    void connections(int count) throws Exception {
        cluster.start().create("busy", Workloads.PARTITIONS, BenchCluster.DURABLE);
        List<Socket> open = new ArrayList<>();
        try {
            time("Opening the connections", () -> {
                while (open.size() < count) {
                    open.add(new Socket(
                            InetAddress.getLoopbackAddress(),
                            BenchCluster.portOf(BenchCluster.IDS.get(open.size() % BenchCluster.IDS.size()))));
                }
            });
            figures.accept(
                    "Writes beside them at 200 records/s, p99 ms",
                    cluster.measure(Workloads.paced("busy", 200, false), REST, REST, 0)
                            .figures()
                            .acknowledgedMs()
                            .p99());
            idle();
        } finally {
            for (Socket socket : open) {
                socket.close();
            }
        }
    }

    private void idle() throws IOException, InterruptedException {
        Thread.sleep(REST.toMillis());
        Usage before = cluster.usage();
        Thread.sleep(REST.toMillis());
        Usage idle = cluster.usage().since(before);
        int nodes = BenchCluster.IDS.size();
        figures.accept(
                "An idle node's CPU, without JIT, % of a core",
                100 * idle.cpuSecondsWithoutJit() / REST.toSeconds() / nodes);
        figures.accept("An idle node's resident memory, MiB", idle.residentMib() / nodes);
        figures.accept("An idle node's open files", idle.openFiles() / nodes);
    }

    private void time(String name, Work work) throws Exception {
        long start = System.nanoTime();
        CoreTime before = CoreTime.now();
        work.run();
        figures.accept(name + ", s", (System.nanoTime() - start) / 1e9);
        figures.accept(
                name + ", busy share of the cores, %",
                CoreTime.now().since(before).busyPercent());
    }
}
