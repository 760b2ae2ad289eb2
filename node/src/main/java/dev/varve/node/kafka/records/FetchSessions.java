package dev.varve.node.kafka.records;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingInt;

import dev.varve.node.limit.Limit;
import dev.varve.node.limit.MemoryLimits;
import java.net.InetAddress;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.ForgottenTopic;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.Errors;

/**
 * Incremental fetch sessions (KIP-227; Kafka's FetchSessionCache). A fetch names only the partitions whose position
 * has moved, and its response only those that have changed. A consumer whose session is evicted starts another.
 * Thread-safe.
 */
public final class FetchSessions {
    private static final int MAX_SESSIONS = MemoryLimits.MAX_FETCH_SESSIONS;
    private static final int MAX_PARTITIONS = MemoryLimits.MAX_FETCH_SESSION_PARTITIONS;

    /**
     * A session used within this time is evicted only for a client that holds less. Otherwise, with too many
     * consumers, all would lose theirs in turn.
     */
    private static final long IN_USE_NANOS = MINUTES.toNanos(2);

    private static final int MAX_TOPIC_CHARS = 249;
    private static final int FIRST_WITH_TOPIC_IDS = 13;
    private static final int NO_SESSION = 0;
    private static final int FIRST_EPOCH = 0;
    private static final int LAST_EPOCH = -1;

    /** A topic has either a name or an id, by the request's version. */
    record Key(String topic, Uuid topicId, int partition) {}

    record Wanted(Key key, FetchPartition asked) {}

    /** The partitions that one request is to read. There are none if {@code error} is set. */
    record Plan(Errors error, int sessionId, boolean incremental, List<Wanted> partitions) {}

    private static final class Slot {
        FetchPartition asked;
        long toldHighWatermark = -1;
        long toldLogStart = -1;

        Slot(FetchPartition asked) {
            this.asked = asked;
        }
    }

    private static final class Session {
        final Map<Key, Slot> slots = new LinkedHashMap<>();
        final InetAddress client;
        boolean byId;
        int nextEpoch = 1;
        long usedNanos;

        Session(InetAddress client) {
            this.client = client;
        }
    }

    /** The one that was used longest ago is first. */
    private final Map<Integer, Session> sessions = new LinkedHashMap<>(16, 0.75f, true);

    private final Limit limit;
    private int partitions;

    public FetchSessions(Limit limit) {
        this.limit = limit;
    }

    synchronized Plan plan(FetchRequestData request, short version, InetAddress client) {
        boolean byId = version >= FIRST_WITH_TOPIC_IDS;
        List<Wanted> named = request.topics().stream()
                .flatMap(topic -> topic.partitions().stream()
                        .map(asked -> new Wanted(new Key(topic.topic(), topic.topicId(), asked.partition()), asked)))
                .toList();
        // A name that no topic can have may be of any length, and is not kept.
        boolean keepable =
                named.stream().allMatch(wanted -> wanted.key().topic().length() <= MAX_TOPIC_CHARS);
        if (request.sessionEpoch() == FIRST_EPOCH || request.sessionEpoch() == LAST_EPOCH) {
            close(request.sessionId());
            return new Plan(
                    Errors.NONE,
                    request.sessionEpoch() == FIRST_EPOCH && keepable ? open(named, byId, client) : NO_SESSION,
                    false,
                    named);
        }
        Session session = sessions.get(request.sessionId());
        if (session == null || session.nextEpoch != request.sessionEpoch()) {
            return new Plan(
                    session == null ? Errors.FETCH_SESSION_ID_NOT_FOUND : Errors.INVALID_FETCH_SESSION_EPOCH,
                    NO_SESSION,
                    false,
                    List.of());
        }
        if (session.byId != byId) {
            return new Plan(Errors.FETCH_SESSION_TOPIC_ID_ERROR, NO_SESSION, false, List.of());
        }
        update(session, named, request.forgottenTopicsData());
        session.nextEpoch = session.nextEpoch == Integer.MAX_VALUE ? 1 : session.nextEpoch + 1;
        if (session.slots.isEmpty() || !keepable || partitions > MAX_PARTITIONS) {
            close(request.sessionId());
            return new Plan(
                    session.slots.isEmpty() ? Errors.NONE : Errors.FETCH_SESSION_ID_NOT_FOUND,
                    NO_SESSION,
                    false,
                    List.of());
        }
        return new Plan(
                Errors.NONE,
                request.sessionId(),
                true,
                session.slots.entrySet().stream()
                        .map(slot -> new Wanted(slot.getKey(), slot.getValue().asked))
                        .toList());
    }

    /** Whether the session has a topic whose name and id pass the test. */
    public synchronized boolean reads(int sessionId, BiPredicate<String, Uuid> isTopic) {
        Session session = sessions.get(sessionId);
        return session != null
                && session.slots.keySet().stream().anyMatch(key -> isTopic.test(key.topic(), key.topicId()));
    }

    /** Takes an answer for each of a plan's partitions, and says which of them the consumer has to be sent. */
    synchronized BitSet changedAmong(Plan plan, List<PartitionData> answers) {
        Session session = sessions.get(plan.sessionId());
        BitSet news = new BitSet();
        for (int at = 0; at < answers.size(); at++) {
            Key key = plan.partitions().get(at).key();
            Slot slot = session == null ? null : session.slots.get(key);
            PartitionData answer = answers.get(at);
            boolean hasRecords = answer.records().sizeInBytes() > 0;
            news.set(
                    at,
                    slot == null
                            || !plan.incremental()
                            || hasRecords
                            || answer.errorCode() != Errors.NONE.code()
                            || answer.preferredReadReplica() >= 0
                            || answer.highWatermark() != slot.toldHighWatermark
                            || answer.logStartOffset() != slot.toldLogStart);
            if (session != null && slot != null) {
                slot.toldHighWatermark = answer.highWatermark();
                slot.toldLogStart = answer.logStartOffset();
                if (hasRecords) {
                    // Moves it to the end of the order, or a partition with a backlog would fill every response.
                    session.slots.remove(key);
                    session.slots.put(key, slot);
                }
            }
        }
        return news;
    }

    private int open(List<Wanted> named, boolean byId, InetAddress client) {
        if (named.isEmpty()) {
            return NO_SESSION;
        }
        while (sessions.size() >= MAX_SESSIONS || partitions + named.size() > MAX_PARTITIONS) {
            Optional<Integer> victim = oldest(session -> System.nanoTime() - session.usedNanos >= IN_USE_NANOS);
            if (victim.isEmpty()) {
                limit.reached(
                        "all fetch sessions are in use, so some consumers of the address with the most send full requests");
                victim = oldestOfHeaviestClient(client, named.size());
            }
            if (victim.isEmpty()) {
                return NO_SESSION;
            }
            close(victim.get());
        }
        int id = ThreadLocalRandom.current()
                .ints(1, Integer.MAX_VALUE)
                .filter(free -> !sessions.containsKey(free))
                .findFirst()
                .orElseThrow();
        Session session = new Session(client);
        session.byId = byId;
        sessions.put(id, session);
        update(session, named, List.of());
        return id;
    }

    /**
     * The oldest session of the client that holds the most. Empty unless it holds more than this one would with its
     * new session.
     */
    private Optional<Integer> oldestOfHeaviestClient(InetAddress client, int morePartitions) {
        Map<InetAddress, Integer> weights = sessions.values().stream()
                .collect(groupingBy(session -> session.client, summingInt(session -> weightOf(session.slots.size()))));
        int own = weights.getOrDefault(client, 0) + weightOf(morePartitions);
        return weights.entrySet().stream()
                .max(Map.Entry.comparingByValue())
                .filter(heaviest -> heaviest.getValue() > own)
                .flatMap(heaviest -> oldest(session -> session.client.equals(heaviest.getKey())));
    }

    /** A session counts towards both limits. */
    private static int weightOf(int partitions) {
        return MAX_PARTITIONS / MAX_SESSIONS + partitions;
    }

    private Optional<Integer> oldest(Predicate<Session> condition) {
        return sessions.entrySet().stream()
                .filter(entry -> condition.test(entry.getValue()))
                .map(Map.Entry::getKey)
                .findFirst();
    }

    private void update(Session session, List<Wanted> named, List<ForgottenTopic> forgotten) {
        partitions -= session.slots.size();
        named.forEach(wanted ->
                session.slots.computeIfAbsent(wanted.key(), key -> new Slot(wanted.asked())).asked = wanted.asked());
        forgotten.forEach(topic -> topic.partitions()
                .forEach(index -> session.slots.remove(new Key(topic.topic(), topic.topicId(), index))));
        partitions += session.slots.size();
        session.usedNanos = System.nanoTime();
    }

    private void close(int id) {
        Optional.ofNullable(sessions.remove(id)).ifPresent(session -> partitions -= session.slots.size());
    }
}
