package dev.varve.replication.actor;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.varve.replication.net.EventLoops;
import io.netty.channel.EventLoop;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.pekko.actor.BootstrapSetup;
import org.apache.pekko.actor.setup.ActorSystemSetup;
import org.apache.pekko.actor.setup.Setup;
import org.apache.pekko.actor.typed.DispatcherSelector;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.dispatch.DispatcherPrerequisites;
import org.apache.pekko.dispatch.ExecutorServiceConfigurator;
import org.apache.pekko.dispatch.ExecutorServiceFactory;

/** Runs a Pekko dispatcher on a Netty event loop, so that a replica and its peer connections share a thread. */
public final class LoopDispatcher extends ExecutorServiceConfigurator {
    private final EventLoop loop;

    /** Pekko calls this by reflection. */
    public LoopDispatcher(Config config, DispatcherPrerequisites prerequisites) {
        super(config, prerequisites);
        loop = prerequisites
                .settings()
                .setup()
                .get(Loops.class)
                .orElseThrow()
                .loops
                .data(config.getInt("lane"));
    }

    /** The set-up of an actor system that can run replicas, on top of its own settings. */
    public static ActorSystemSetup setUp(EventLoops loops, Config settings) {
        String dispatchers = IntStream.range(0, loops.count())
                .mapToObj(lane -> "%s { type = Dispatcher, executor = \"%s\", throughput = 64, lane = %s }"
                        .formatted(name(lane), LoopDispatcher.class.getName(), lane))
                .collect(Collectors.joining("\n"));
        return ActorSystemSetup.create(
                BootstrapSetup.create(ConfigFactory.parseString(dispatchers).withFallback(settings)), new Loops(loops));
    }

    static Props of(int lane) {
        return DispatcherSelector.fromConfig(name(lane));
    }

    private static String name(int lane) {
        return "varve.loop-" + lane;
    }

    @Override
    public ExecutorServiceFactory createExecutorServiceFactory(String id, ThreadFactory threads) {
        return () -> new Borrowed(loop);
    }

    private static final class Loops extends Setup {
        final EventLoops loops;

        Loops(EventLoops loops) {
            this.loops = loops;
        }
    }

    /** Pekko shuts an idle dispatcher down, and the loop has to outlive that. */
    private static final class Borrowed extends AbstractExecutorService {
        private final EventLoop loop;

        Borrowed(EventLoop loop) {
            this.loop = loop;
        }

        @Override
        public void execute(Runnable task) {
            loop.execute(task);
        }

        @Override
        public void shutdown() {}

        @Override
        public List<Runnable> shutdownNow() {
            return List.of();
        }

        @Override
        public boolean isShutdown() {
            return loop.isShutdown();
        }

        @Override
        public boolean isTerminated() {
            return loop.isTerminated();
        }

        @Override
        public boolean awaitTermination(long timeout, TimeUnit unit) {
            return isTerminated();
        }
    }
}
