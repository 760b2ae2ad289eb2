package dev.varve.replication.actor;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.replication.PartitionId;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.net.PooledPayload;
import dev.varve.replication.peer.Envelope;
import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ConfigFreshness;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInput;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.replica.driver.ReplicaDriver;
import io.netty.buffer.ByteBuf;
import io.netty.channel.EventLoop;
import java.util.SplittableRandom;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.random.RandomGenerator;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.jspecify.annotations.Nullable;

/**
 * The actor around a {@link ReplicaDriver}. Its messages are the driver's inputs. It runs on the Netty event loop that
 * also carries its partition's peer connections, so replication needs no hop between threads.
 */
final class Replica extends AbstractBehavior<ReplicaInput> {
    private final ReplicaHandle handle;
    private final ReplicaServices services;
    private final ReplicaDriver driver;
    private final Host host = new Host();
    private final ActorRef<ReplicaInput> self;
    private final EventLoop loop;

    private @Nullable ScheduledFuture<?> wakeUp;
    private boolean stopped;

    private Replica(
            ActorContext<ReplicaInput> context, ReplicaHandle handle, ReplicaFiles files, ReplicaServices services) {
        super(context);
        this.handle = handle;
        this.services = services;
        this.self = context.getSelf();
        handle.countIn(services.activityOfTopic().apply(handle.spec().topic()));
        this.loop = services.loops().data(lane(handle, services));
        // Attached before the view and the settings are read, so that no change of them is missed.
        handle.attach(self);
        this.driver = new ReplicaDriver(handle.spec(), files, handle.config(), host);
    }

    static Behavior<ReplicaInput> create(ReplicaHandle handle, ReplicaFiles files, ReplicaServices services) {
        return Behaviors.setup(context -> {
            Replica replica = new Replica(context, handle, files, services);
            replica.submit(new ReplicaEvent.Start(handle.target()));
            return replica.submit(new ReplicaEvent.DiskChanged(handle.diskHangs()));
        });
    }

    static int lane(ReplicaHandle handle, ReplicaServices services) {
        return handle.spec().partition().lane(services.loops().count());
    }

    @Override
    public Receive<ReplicaInput> createReceive() {
        return newReceiveBuilder()
                .onMessage(ReplicaInput.class, this::submit)
                .onSignal(PostStop.class, signal -> onPostStop())
                .build();
    }

    private Behavior<ReplicaInput> submit(ReplicaInput input) {
        try {
            driver.submit(input);
        } catch (RuntimeException | Error e) {
            // The actor lives on until the driver's jobs have ended, so that recovery finds the files at rest.
            driver.fail(e);
            if (e instanceof VirtualMachineError) {
                throw e;
            }
        }
        return stopped ? Behaviors.stopped(this::onPostStop) : this;
    }

    private Behavior<ReplicaInput> onPostStop() {
        handle.attach(null);
        if (!stopped) {
            driver.fail(new IllegalStateException("the replica's actor was stopped"));
        }
        host.publish(ReplicaStatus.OFFLINE);
        cancelWakeUp();
        return this;
    }

    private void cancelWakeUp() {
        if (wakeUp != null) {
            wakeUp.cancel(false);
        }
    }

    private final class Host implements ReplicaHost {
        private static final long ORIGIN_NANOS = System.nanoTime();

        private final RandomGenerator random =
                new SplittableRandom(ThreadLocalRandom.current().nextLong());
        private boolean tickQueued;

        @Override
        public long monotonicMs() {
            return (System.nanoTime() - ORIGIN_NANOS) / 1_000_000;
        }

        @Override
        public long wallClockMs() {
            return services.wallClock().getAsLong();
        }

        @Override
        public RandomGenerator random() {
            return random;
        }

        @Override
        public Throttle throttle() {
            return handle.spec().partition().equals(PartitionId.METADATA) ? Throttle.NONE : services.throttle();
        }

        @Override
        public TopicCounters counters() {
            return handle.counters();
        }

        @Override
        public HeapBudgets heapBudgets() {
            return services.heapBudgets();
        }

        @Override
        public CleanerPermit cleanerPermit() {
            return services.cleanerPermit();
        }

        @Override
        public ConfigFreshness configFreshness() {
            return services.configFreshness();
        }

        @Override
        public GroupOffsetCache groupOffsets() {
            return services.groupOffsets();
        }

        @Override
        public void post(ReplicaInput input) {
            self.tell(input);
        }

        @Override
        public Executor loop() {
            return loop;
        }

        /** Uses the event loop's timer, which is exact and free when idle. Pekko's scheduler ticks all the time. */
        @Override
        public void wakeAt(long monotonicMs) {
            cancelWakeUp();
            wakeUp = loop.schedule(this::queueTick, monotonicMs - monotonicMs(), MILLISECONDS);
        }

        private void queueTick() {
            if (!tickQueued) {
                tickQueued = true;
                services.loops().timeouts(lane(handle, services)).admit(() -> {
                    tickQueued = false;
                    post(new ReplicaEvent.Tick());
                });
            }
        }

        @Override
        public ClusterView view() {
            return services.leaders().view(handle.spec().partition());
        }

        @Override
        public void send(ReplicaId to, Message message) {
            services.transport()
                    .send(
                            to.nodeId(),
                            new Envelope(
                                    handle.spec().partition(), handle.spec().self(), to.id(), message));
        }

        @Override
        public boolean hasRoomFor(ReplicaId to) {
            return services.transport().hasRoom(to.nodeId(), handle.spec().partition());
        }

        @Override
        public Payload allocate(int bytes) {
            ByteBuf buffer = EventLoops.BUFFERS.directBuffer(bytes, bytes);
            return new PooledPayload(buffer.nioBuffer(0, bytes), buffer::release);
        }

        @Override
        public void publish(ReplicaStatus status) {
            ReplicaStatus before = handle.status();
            handle.publish(status);
            if (!status.announcesSameAs(before)) {
                services.leaders().update(handle.spec(), status);
            }
        }

        @Override
        public void stopped(@Nullable Throwable failure) {
            stopped = true;
            handle.setProblem(failure);
        }
    }
}
