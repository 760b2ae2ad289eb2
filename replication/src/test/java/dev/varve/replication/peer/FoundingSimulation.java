package dev.varve.replication.peer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Hello;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Nodes that look for a cluster with the real {@link Handshake}, {@link ClusterBootstrap} and {@link Founding}, while
 * introductions are lost, repeated and delayed, and nodes are killed and wiped. The timing of calls is modelled.
 */
final class FoundingSimulation {
    private static final long TICK_MS = 250;
    private static final long LISTEN_MS = 1000;
    private static final long FAULTS_END_MS = 15_000;
    private static final long END_MS = 27_000;

    /** What must happen in some seeds, or the checks show nothing. */
    enum Seen {
        FOUNDED_TOGETHER,
        FOUNDED_BESIDE_A_LISTED_BROKER,
        HELD_UP_BY_DIFFERENT_LISTS,
        WIPED_FOUNDER_REJOINED,
        WIPED_SOLE_FOUNDER_WAS_CALLED,
        FOUNDED_AGAIN_UNHEARD
    }

    private record Event(long atMs, long serial, Runnable action) {}

    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::atMs).thenComparingLong(Event::serial));
    private final List<Machine> machines = new ArrayList<>();
    private final List<BootstrapRecord> clusters = new ArrayList<>();
    /** Stands for each cluster's metadata, which lists the nodes that have joined. */
    private final Map<Id, Set<Integer>> registered = new HashMap<>();

    private final SplittableRandom random;
    private final Set<Seen> seen;
    private final boolean calmNetwork;
    private final boolean wipes;
    private final boolean sameLists;
    private long nowMs;
    private long serial;

    /** A node's settings and disk, which outlast its process. */
    private final class Machine {
        final int id;
        final boolean bare = random.nextBoolean();
        List<Integer> list = List.of();
        boolean mayVote = true;
        long diskId = random.nextLong();
        boolean wiped;

        @Nullable
        BootstrapRecord stored;

        @Nullable
        Handshake process;

        long startedAtMs;
        long joinedAtMs;
        /** When it last ran without knowing of a cluster. */
        long blankAtMs = Long.MIN_VALUE;

        Machine(int id) {
            this.id = id;
        }

        List<Contact> contacts() {
            return list.stream()
                    .map(other -> new Contact(bare ? Contact.ANY_NODE : other, "host", other))
                    .toList();
        }

        List<Integer> founders() {
            return list.stream()
                    .filter(other -> !bare || machine(other).mayVote)
                    .toList();
        }
    }

    FoundingSimulation(long seed, Set<Seen> seen) {
        this.random = new SplittableRandom(seed);
        this.seen = seen;
        calmNetwork = random.nextBoolean();
        wipes = random.nextInt(4) > 0;
        sameLists = random.nextBoolean();
        IntStream.rangeClosed(1, random.nextInt(2, 6)).forEach(id -> machines.add(new Machine(id)));
        List<Integer> common = someNodes();
        for (Machine machine : machines) {
            machine.list = sameLists || random.nextBoolean() ? common : someNodes();
            // The settings refuse a broker among its own voters, but allow one among its bootstrap servers.
            machine.mayVote = random.nextInt(5) > 0 || (!machine.bare && machine.list.contains(machine.id));
        }
    }

    private List<Integer> someNodes() {
        return random.ints(random.nextBoolean() ? random.nextInt(1, 3) : 6, 1, machines.size() + 1)
                .distinct()
                .sorted()
                .boxed()
                .toList();
    }

    private Machine machine(int id) {
        return machines.get(id - 1);
    }

    void run() {
        machines.forEach(machine -> after(random.nextLong(8000), () -> start(machine)));
        for (int faults = random.nextInt(6); faults > 0; faults--) {
            after(random.nextLong(FAULTS_END_MS), () -> someNodes().forEach(id -> kill(machine(id))));
        }
        // Single nodes fail while the others are still starting, so that what they have answered goes out of date.
        for (int faults = random.nextInt(4); faults > 0; faults--) {
            after(random.nextLong(8000), () -> kill(machine(random.nextInt(machines.size()) + 1)));
        }
        while (events.element().atMs() < END_MS) {
            Event next = events.remove();
            nowMs = next.atMs();
            noteBlankNodes();
            next.action().run();
        }
        checkOutcome();
    }

    private void noteBlankNodes() {
        for (Machine machine : machines) {
            if (machine.process != null && !machine.process.cluster().known().isDone()) {
                machine.blankAtMs = nowMs;
            }
        }
    }

    private void after(long delayMs, Runnable action) {
        events.add(new Event(nowMs + delayMs, serial++, action));
    }

    private void kill(Machine machine) {
        if (machine.process == null) {
            return;
        }
        machine.process = null;
        if (wipes && random.nextBoolean()) {
            machine.wiped |= machine.stored != null;
            machine.stored = null;
            machine.diskId = random.nextLong();
        }
        after(random.nextLong(random.nextBoolean() ? 1000 : 8000), () -> start(machine));
    }

    private void start(Machine machine) {
        ClusterBootstrap cluster = new ClusterBootstrap(
                NodeInfo.newBuilder()
                        .setNodeId(machine.id)
                        .setMetadataReplicaId(machine.diskId)
                        .build(),
                new FirstContacts(machine.contacts(), machine.mayVote, LISTEN_MS),
                Optional.ofNullable(machine.stored),
                record -> store(machine, record));
        Handshake process = new Handshake(cluster, random.nextLong());
        machine.process = process;
        machine.startedAtMs = nowMs;
        cluster.onPortOpened(nowMs);
        noteBlankNodes();
        tick(machine, process);
    }

    private void tick(Machine machine, Handshake process) {
        if (!process.equals(machine.process)) {
            return;
        }
        process.cluster().foundIfAllowed(nowMs);
        machine.contacts().forEach(contact -> introduce(machine, process, contact));
        calledBy(machine).forEach(id -> introduce(machine, process, new Contact(id, "host", id)));
        after(TICK_MS, () -> tick(machine, process));
    }

    /** The registered nodes. A call to one that is up and a member would change nothing, and is left out. */
    private List<Integer> calledBy(Machine member) {
        return member.stored == null
                ? List.of()
                : registered.getOrDefault(member.stored.getClusterId(), Set.of()).stream()
                        .filter(id -> machine(id).stored == null)
                        .toList();
    }

    private void introduce(Machine caller, Handshake process, Contact contact) {
        Machine callee = machine(contact.port());
        if (caller.stored != null && callee.stored != null) {
            return;
        }
        long askedAtMs = nowMs;
        Hello question = process.introduction(contact.nodeId()).getHello();
        send(() -> {
            if (callee.process == null || callee.process.admit(question).isPresent()) {
                return;
            }
            Hello answer = callee.process.introduction(caller.id).getHello();
            send(() -> {
                if (process.equals(caller.process) && process.admit(answer).isEmpty()) {
                    process.cluster().onAnswer(contact, answer, askedAtMs);
                    process.cluster().foundIfAllowed(nowMs);
                }
            });
        });
    }

    private void send(Runnable arrival) {
        boolean calm = calmNetwork || nowMs > FAULTS_END_MS;
        for (int copies = calm ? 1 : random.nextInt(3); copies > 0; copies--) {
            after(random.nextLong(calm || random.nextInt(3) > 0 ? 100 : 6000), arrival);
        }
    }

    private CompletableFuture<Void> store(Machine machine, BootstrapRecord record) {
        if (!clusters.contains(record)) {
            checkFounding(machine, record);
            clusters.add(record);
        } else if (machine.wiped && idsOf(record).contains(machine.id)) {
            seen.add(machine.list.size() == 1 ? Seen.WIPED_SOLE_FOUNDER_WAS_CALLED : Seen.WIPED_FOUNDER_REJOINED);
        }
        Handshake process = machine.process;
        CompletableFuture<Void> durable = new CompletableFuture<>();
        after(random.nextLong(300), () -> {
            if (process != null && process.equals(machine.process)) {
                machine.stored = record;
                machine.joinedAtMs = nowMs;
                registered
                        .computeIfAbsent(record.getClusterId(), id -> new TreeSet<>())
                        .add(machine.id);
                durable.complete(null);
            }
        });
        return durable;
    }

    private void checkFounding(Machine founder, BootstrapRecord record) {
        List<Integer> voters = idsOf(record);
        assertThat(voters).as("the voters of node %d's cluster", founder.id).isEqualTo(founder.founders());
        assertThat(voters.get(0)).as("who founds").isEqualTo(founder.id);
        for (int id : voters) {
            assertThat(machine(id).mayVote).as("node %d may vote", id).isTrue();
            assertThat(machine(id).founders()).as("node %d's list", id).isEqualTo(voters);
        }
        for (int id : founder.list) {
            assertThat(machine(id).blankAtMs)
                    .as("when node %d's contact %d last knew of no cluster", founder.id, id)
                    .isGreaterThanOrEqualTo(Math.max(founder.startedAtMs, nowMs - 3000));
        }
        for (Machine member : machines) {
            if (member.stored != null
                    && registered
                            .getOrDefault(member.stored.getClusterId(), Set.of())
                            .contains(founder.id)) {
                boolean couldCall = calmNetwork
                        && member.process != null
                        && Math.max(member.startedAtMs, member.joinedAtMs) <= founder.startedAtMs;
                assertThat(couldCall)
                        .as("node %d founds a second cluster while node %d calls it", founder.id, member.id)
                        .isFalse();
                seen.add(Seen.FOUNDED_AGAIN_UNHEARD);
            }
        }
        if (voters.size() > 1) {
            seen.add(Seen.FOUNDED_TOGETHER);
        }
        if (voters.size() < founder.list.size()) {
            seen.add(Seen.FOUNDED_BESIDE_A_LISTED_BROKER);
        }
    }

    private void checkOutcome() {
        if (!wipes) {
            assertThat(clusters.stream()
                            .filter(record -> registered.containsKey(record.getClusterId()))
                            .flatMap(record -> idsOf(record).stream()))
                    .as("the founders of all clusters")
                    .doesNotHaveDuplicates();
        }
        for (Machine machine : machines) {
            if (machine.stored != null) {
                continue;
            }
            assertThat(machine.list)
                    .as("the contacts of node %d, which has no cluster", machine.id)
                    .allMatch(id -> machine(id).stored == null);
            List<Integer> founders = machine.founders();
            boolean agreed = founders.contains(machine.id)
                    && founders.get(0) == machine.id
                    && founders.stream().allMatch(id -> machine(id).founders().equals(founders));
            assertThat(agreed)
                    .as("node %d should have founded a cluster", machine.id)
                    .isFalse();
            if (machine.process != null
                    && machine.process.cluster().whyWaiting().contains("same list")) {
                seen.add(Seen.HELD_UP_BY_DIFFERENT_LISTS);
            }
        }
    }

    private static List<Integer> idsOf(BootstrapRecord record) {
        return record.getVotersList().stream().map(NodeInfo::getNodeId).toList();
    }
}
