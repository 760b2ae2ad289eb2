package dev.varve.it.bench;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.protocol.Errors;

/**
 * The group coordinator: what many committing groups cost, and how soon a large group settles. The clients are bare
 * requests, since hundreds of Kafka's consumers would leave the nodes no CPU.
 */
record Groups(BenchCluster cluster, Duration warmUp, Duration length, ObjDoubleConsumer<String> figures) {
    private static final int GROUPS = 10_000;
    private static final int CONNECTIONS = 1000;
    private static final int MEMBERS = 200;
    private static final int PARTITIONS = 2000;
    private static final int JOINS = 5;
    private static final long SECOND_NANOS = SECONDS.toNanos(1);

    void run() throws Exception {
        cluster.create("committed", 1, Map.of());
        BenchCluster.await(() -> coordinatorsOf(List.of("any")).size() == 1);
        cluster.awaitInSync("__consumer_offsets");
        commitEachSecond();
        settleAfterJoins();
    }

    /** By node, the groups that it coordinates. */
    private static Map<Integer, List<String>> coordinatorsOf(List<String> groups) throws IOException {
        try (Wire wire = new Wire(BenchCluster.portOf(1))) {
            return wire
                    .call(
                            new FindCoordinatorRequestData().setCoordinatorKeys(groups),
                            4,
                            new FindCoordinatorResponseData())
                    .coordinators()
                    .stream()
                    .filter(found -> found.errorCode() == Errors.NONE.code())
                    .collect(groupingBy(found -> found.nodeId(), Collectors.mapping(found -> found.key(), toList())));
        }
    }

    private void commitEachSecond() throws Exception {
        LongAdder commits = new LongAdder();
        ExecutorService clients = Executors.newCachedThreadPool();
        try {
            coordinatorsOf(IntStream.range(0, GROUPS)
                            .mapToObj(number -> "group-" + number)
                            .toList())
                    .forEach((node, groups) -> {
                        for (int from = 0; from < groups.size(); from += GROUPS / CONNECTIONS) {
                            List<String> some =
                                    groups.subList(from, Math.min(groups.size(), from + GROUPS / CONNECTIONS));
                            var unused = clients.submit(() -> commitInTurn(node, some, commits));
                        }
                    });
            Thread.sleep(warmUp.toMillis());
            Usage before = cluster.usage();
            commits.reset();
            long startNanos = System.nanoTime();
            Thread.sleep(length.toMillis());
            double done = commits.doubleValue();
            figures.accept(
                    "10,000 groups that commit each second: commits/s",
                    done * SECOND_NANOS / (double) (System.nanoTime() - startNanos));
            figures.accept(
                    "Their CPU µs per commit, without JIT",
                    1e6 * cluster.usage().since(before).cpuSecondsWithoutJit() / done);
        } finally {
            clients.shutdownNow();
            clients.awaitTermination(1, MINUTES);
        }
    }

    private static Void commitInTurn(int node, List<String> groups, LongAdder commits) throws Exception {
        long pauseNanos = SECOND_NANOS / groups.size();
        long dueNanos = System.nanoTime() + ThreadLocalRandom.current().nextLong(pauseNanos);
        try (Wire wire = new Wire(BenchCluster.portOf(node))) {
            for (int turn = 0; !Thread.interrupted(); turn++) {
                NANOSECONDS.sleep(dueNanos - System.nanoTime());
                dueNanos = Math.max(dueNanos + pauseNanos, System.nanoTime());
                var request = new OffsetCommitRequestData()
                        .setGroupId(groups.get(turn % groups.size()))
                        .setTopics(List.of(new OffsetCommitRequestData.OffsetCommitRequestTopic()
                                .setName("committed")
                                .setPartitions(List.of(new OffsetCommitRequestData.OffsetCommitRequestPartition()
                                        .setCommittedOffset(turn)))));
                commits.add(
                        wire.call(request, 9, new OffsetCommitResponseData())
                                                .topics()
                                                .get(0)
                                                .partitions()
                                                .get(0)
                                                .errorCode()
                                        == Errors.NONE.code()
                                ? 1
                                : 0);
            }
        }
        return null;
    }

    private void settleAfterJoins() throws Exception {
        cluster.admin
                .createTopics(List.of(new NewTopic("wide", PARTITIONS, (short) 1)))
                .all()
                .get();
        int node = coordinatorsOf(List.of("large")).keySet().iterator().next();
        Map<Integer, Integer> owned = new ConcurrentHashMap<>();
        ExecutorService clients = Executors.newCachedThreadPool();
        try {
            double[] seconds = new double[JOINS];
            for (int member = 0; member < MEMBERS + JOINS; member++) {
                int number = member;
                // Apart, so that heartbeats are spread over their interval, and a join finds them at any point of it.
                Thread.sleep(ThreadLocalRandom.current().nextInt(member < MEMBERS ? 50 : 5000));
                long startNanos = System.nanoTime();
                var unused = clients.submit(() -> heartbeat(node, number, owned));
                if (member >= MEMBERS - 1) {
                    BenchCluster.await(() -> isSettled(owned, number + 1));
                }
                if (member >= MEMBERS) {
                    seconds[member - MEMBERS] = (System.nanoTime() - startNanos) / 1e9;
                }
            }
            figures.accept(
                    "200 members over 2,000 partitions settle after a join, s",
                    Arrays.stream(seconds).average().orElseThrow());
        } finally {
            clients.shutdownNow();
        }
    }

    private static boolean isSettled(Map<Integer, Integer> owned, int members) {
        IntSummaryStatistics shares =
                owned.values().stream().mapToInt(count -> count).summaryStatistics();
        return shares.getCount() == members && shares.getSum() == PARTITIONS && shares.getMax() - shares.getMin() <= 1;
    }

    /** As Kafka's consumer does, it reports a new assignment at once, and otherwise waits as long as it is told to. */
    private static Void heartbeat(int node, int number, Map<Integer, Integer> owned) throws Exception {
        var request = new ConsumerGroupHeartbeatRequestData()
                .setGroupId("large")
                .setMemberId("member-" + number)
                .setRebalanceTimeoutMs(300_000)
                .setSubscribedTopicNames(List.of("wide"))
                .setTopicPartitions(List.of());
        try (Wire wire = new Wire(BenchCluster.portOf(node))) {
            while (!Thread.interrupted()) {
                ConsumerGroupHeartbeatResponseData response =
                        wire.call(request, 1, new ConsumerGroupHeartbeatResponseData());
                if (response.errorCode() != Errors.NONE.code()) {
                    Thread.sleep(100);
                    continue;
                }
                request.setMemberEpoch(response.memberEpoch())
                        .setRebalanceTimeoutMs(-1)
                        .setSubscribedTopicNames(null)
                        .setTopicPartitions(null);
                if (response.assignment() == null) {
                    Thread.sleep(response.heartbeatIntervalMs());
                } else {
                    request.setTopicPartitions(response.assignment().topicPartitions().stream()
                            .map(topic -> new ConsumerGroupHeartbeatRequestData.TopicPartitions()
                                    .setTopicId(topic.topicId())
                                    .setPartitions(topic.partitions()))
                            .toList());
                    owned.put(
                            number,
                            request.topicPartitions().stream()
                                    .mapToInt(topic -> topic.partitions().size())
                                    .sum());
                }
            }
        }
        return null;
    }
}
