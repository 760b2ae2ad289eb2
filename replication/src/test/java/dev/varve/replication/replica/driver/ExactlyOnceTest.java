package dev.varve.replication.replica.driver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInput;
import dev.varve.replication.replica.ReplicaLoader;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.StableSlice;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.Directories;
import dev.varve.replication.state.DiskWorkers;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.TimedOffset;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/**
 * Runs one script of requests again and again. Each run throws at the next of the points where the driver calls out:
 * to its host, to a thread pool, or to a client. Every request must get one answer all the same.
 */
class ExactlyOnceTest {
    private static final ReplicaId SELF = new ReplicaId(1, 1);

    @Test
    void withNoFaultEveryRequestSucceeds() throws IOException {
        Run run = new Run(0, IllegalStateException::new);

        assertThat(run.answers)
                .allSatisfy(answers -> assertThat(answers).singleElement().isInstanceOf(ReplicaResult.Done.class));
        assertThat(run.failure).isNull();
    }

    @Test
    void everyRequestIsAnsweredOnceWhereverAnExceptionIsThrown() throws IOException {
        throwAtEachCall(() -> new IllegalStateException("injected"));
    }

    @Test
    void everyRequestIsAnsweredOnceWhereverAnErrorIsThrown() throws IOException {
        throwAtEachCall(InjectedError::new);
    }

    private static void throwAtEachCall(Supplier<Throwable> fault) throws IOException {
        int calls = new Run(0, fault).calls;
        List<Run> failed = new ArrayList<>();
        for (int call = 1; call <= calls; call++) {
            Run run = new Run(call, fault);
            assertThat(run.answers)
                    .as("answers after a throw at call %d", call)
                    .allSatisfy(answers -> assertThat(answers).hasSize(1));
            assertThat(run.batchesHeld)
                    .as("batches not released after a throw at call %d", call)
                    .isZero();
            assertThat(run.stops)
                    .as("reports of the stop after a throw at call %d", call)
                    .isOne();
            if (run.failure != null) {
                failed.add(run);
            }
        }
        assertThat(failed).as("runs in which the throw stopped the replica").isNotEmpty();
    }

    private static final class InjectedError extends Error {
        private static final long serialVersionUID = 1L;
    }

    /** A replica that is the only voter, on a simulated disk, with one queue in place of all threads. */
    private static final class Run {
        final List<List<ReplicaResult<?>>> answers = new ArrayList<>();
        int calls;
        int batchesHeld;
        int stops;

        @Nullable
        Throwable failure;

        private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();
        private final int throwAtCall;
        private final Supplier<Throwable> fault;
        private final ReplicaDriver driver;
        private boolean armed;

        Run(int throwAtCall, Supplier<Throwable> fault) throws IOException {
            this.throwAtCall = throwAtCall;
            this.fault = fault;
            ReplicaSpec spec = new ReplicaSpec("orders", new PartitionId(new UUID(1, 1), 0), SELF, List.of(SELF));
            driver = new ReplicaDriver(spec, open(spec), ReplicaConfig.METADATA, throwingHost());
            armed = true;
            submit(new ReplicaEvent.Start(TargetVoters.UNKNOWN));
            produce(); // It waits in the queue, behind the barrier that stores the first state.
            produce();
            runTasks();
            produce(); // This one and the DeleteRecords wait in their purgatories, and the reads on a reader thread.
            this.<Long>ask(replyTo -> new Request.RaiseLogStart(1, 1000, replyTo));
            this.<FileSlice>ask(replyTo -> new Request.Read(2, 1000, replyTo));
            this.<Optional<TimedOffset>>ask(replyTo -> new Request.FindByTime(OptionalLong.empty(), false, replyTo));
            ask(Request.Inspect::new);
            ask(Request.ListProducers::new);
            ask(Request.ListSegments::new);
            ask(Request.ListScrubs::new);
            ask(Request.SkipHoles::new);
            ask(Request.FindOpenAtHoles::new);
            this.<StableSlice>ask(replyTo -> new Request.ReadStable(2, 1000, replyTo));
            this.<AppendInfo>ask(replyTo -> new Request.ProduceInTransaction(
                    held(Batches.transactional(1, 0, 0, "a=b"), replyTo), true, answer -> {
                        mayThrow();
                        answer.accept(new Enrolment.Enrolled(0));
                    }));
            this.<MarkerResult>ask(replyTo -> new Request.WriteMarker(
                    new MarkerWrite(new TransactionMarker(2, (short) 1, true, 0), true, OffsetAndEpoch.NONE),
                    1000,
                    replyTo));
            this.<Long>ask(replyTo -> new Request.VerifySegment(0, replyTo));
            this.<Integer>ask(replyTo -> new Request.ForgetProducers(0, replyTo));
            runTasks();
            submit(new ReplicaEvent.Stop());
            runTasks();
        }

        private ReplicaFiles open(ReplicaSpec spec) throws IOException {
            SimulatedDisk disk = new SimulatedDisk(new SplittableRandom(1));
            Executor pool = task -> {
                mayThrow();
                tasks.add(task);
            };
            DataDirectory data = Directories.plain(
                    SimulatedDisk.ROOT,
                    StateLog.create(disk, SimulatedDisk.ROOT, DirectoryIdentity.getDefaultInstance(), tasks::add),
                    new FileCache(disk, 100),
                    DiskWorkers.allOn(pool),
                    "boot");
            CompletableFuture<ReplicaFiles> opened = new CompletableFuture<>();
            new ReplicaLoader(
                            data,
                            spec,
                            ReplicaConfig.METADATA.log(),
                            () -> 0,
                            opened::complete,
                            opened::completeExceptionally)
                    .start(true);
            runTasks();
            return opened.join();
        }

        private void produce() {
            this.<AppendInfo>ask(replyTo -> held(Batches.of("a", "b"), replyTo));
        }

        private Request.Produce held(ByteBuffer batch, Consumer<ReplicaResult<AppendInfo>> replyTo) {
            batchesHeld++;
            return new Request.Produce(Payload.of(batch), true, 1000, OptionalLong.empty(), replyTo, () -> {
                batchesHeld--;
                mayThrow();
            });
        }

        private <T> void ask(Function<Consumer<ReplicaResult<T>>, Request> request) {
            List<ReplicaResult<?>> own = new ArrayList<>();
            answers.add(own);
            submit(request.apply(result -> {
                own.add(result);
                mayThrow();
            }));
        }

        /** As the actor does. */
        private void submit(ReplicaInput input) {
            try {
                driver.submit(input);
            } catch (InjectedError e) {
                driver.fail(e);
            }
        }

        private void runTasks() {
            while (!tasks.isEmpty()) {
                try {
                    tasks.removeFirst().run();
                } catch (InjectedError e) {
                    // It ends a pool's thread, and the pool starts another.
                }
            }
        }

        private void mayThrow() {
            if (armed && ++calls == throwAtCall) {
                Throwable thrown = fault.get();
                if (thrown instanceof Error error) {
                    throw error;
                }
                throw (RuntimeException) thrown;
            }
        }

        private ReplicaHost throwingHost() {
            TopicCounters counters = new TopicCounters(null);
            CleanerPermit permit = new CleanerPermit();
            return (ReplicaHost) Proxy.newProxyInstance(
                    ReplicaHost.class.getClassLoader(),
                    new Class<?>[] {ReplicaHost.class},
                    (proxy, method, arguments) -> {
                        switch (method.getName()) {
                            case "post" -> tasks.add(() -> submit((ReplicaInput) arguments[0]));
                            case "stopped" -> {
                                stops++;
                                failure = (Throwable) arguments[0];
                            }
                            default -> mayThrow();
                        }
                        return switch (method.getName()) {
                            case "monotonicMs", "wallClockMs" -> 0L;
                            case "random" -> new SplittableRandom(1);
                            case "view" -> ClusterView.ALONE;
                            case "counters" -> counters;
                            case "cleanerPermit" -> permit;
                            case "heapBudgets" -> HeapBudgets.of(1 << 30);
                            default -> null;
                        };
                    });
        }
    }
}
