package dev.varve.it.bench;

import java.time.Duration;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;

/**
 * The longest time that a producer waits for an acknowledgement while a node fails and comes back. Throws if a record
 * is lost, repeated or reordered.
 */
record Failover(BenchCluster cluster, ObjDoubleConsumer<String> figures) {
    private static final String TOPIC = "failover";
    private static final int RECORDS_PER_SECOND = 500;
    private static final int RECORD_BYTES = 100;
    private static final Duration STEADY = Duration.ofSeconds(5);
    /** Longer than Kafka's {@code broker.session.timeout.ms}, so that both systems give the node up. */
    private static final Duration FREEZE = Duration.ofSeconds(15);

    /** Makes a node fail, and brings it back. */
    private interface Fault {
        void inject(int leader) throws Exception;
    }

    void run() throws Exception {
        cluster.create(TOPIC, 1, Map.of());
        cluster.awaitLeaders(TOPIC);
        try (NumberedWriter writer = new NumberedWriter(cluster, TOPIC, RECORDS_PER_SECOND, RECORD_BYTES)) {
            measure(writer, "`kill -9` of the leader", leader -> {
                cluster.kill(leader);
                writer.awaitNextWrite();
                cluster.start(leader);
            });
            measure(writer, "SIGTERM to the leader", leader -> {
                cluster.stop(leader);
                writer.awaitNextWrite();
                cluster.start(leader);
            });
            measure(writer, "SIGSTOP to the leader", leader -> cluster.freeze(leader, FREEZE));
            measure(
                    writer,
                    "SIGSTOP to a follower",
                    leader -> cluster.freeze(leader % BenchCluster.IDS.size() + 1, FREEZE));
            measure(writer, "`kill -9` of all nodes, and a restart", leader -> {
                BenchCluster.IDS.forEach(cluster::kill);
                for (int id : BenchCluster.IDS) {
                    cluster.start(id);
                }
            });
            measure(writer, "`kill -9` of the leader, which returns with an empty disk", leader -> {
                cluster.kill(leader);
                writer.awaitNextWrite();
                cluster.wipe(leader);
                cluster.start(leader);
            });
            writer.stop();
            writer.verifyFrom(0);
        }
    }

    private void measure(NumberedWriter writer, String name, Fault fault) throws Exception {
        Thread.sleep(STEADY.toMillis());
        int leader = cluster.leaderOf(TOPIC);
        writer.awaitNextWrite();
        writer.takeLongestGap();
        fault.inject(leader);
        writer.awaitNextWrite();
        cluster.awaitInSync(TOPIC);
        writer.awaitNextWrite();
        figures.accept(name + ", s", writer.takeLongestGap().toNanos() / 1e9);
    }
}
