package dev.varve.node.cluster;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.varve.node.controller.ControllerHost;
import dev.varve.node.controller.ControllerServices;
import dev.varve.node.coordinator.CoordinatorRouter;
import dev.varve.node.coordinator.CoordinatorShard;
import dev.varve.node.coordinator.CoordinatorSpec;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.LoopDispatcher;
import dev.varve.replication.actor.Partitions;
import dev.varve.replication.actor.ReplicaServices;
import dev.varve.replication.journal.JournalBinding;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.DispatcherSelector;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.SpawnProtocol;
import org.apache.pekko.actor.typed.javadsl.AskPattern;

/** The node's actor system and its top actors: the partitions, the coordinators, and once the node is in a cluster, the controller's host. */
public final class NodeActors implements AutoCloseable {
    private static final Duration SPAWN_TIMEOUT = Duration.ofMinutes(1);
    private static final String COORDINATORS = "varve.coordinators";

    private final ActorSystem<SpawnProtocol.Command> system;
    private final ActorRef<Partitions.Command> partitions;
    private final LocalReplicas replicas;
    private final Map<String, Runnable> onReplicasOfTopicChanged = new ConcurrentHashMap<>();

    public NodeActors(ReplicaServices services, LocalReplicas replicas) {
        Config settings = ConfigFactory.parseMap(Map.of(
                        COORDINATORS + ".fork-join-executor.parallelism-max",
                        services.loops().count()))
                .withFallback(ConfigFactory.parseResources("varve-node.conf"))
                .withFallback(ConfigFactory.defaultReference())
                .resolve();
        system = ActorSystem.create(SpawnProtocol.create(), "varve", LoopDispatcher.setUp(services.loops(), settings));
        this.replicas = replicas;
        replicas.onChange(changed ->
                onReplicasOfTopicChanged.getOrDefault(changed.topic(), () -> {}).run());
        partitions = spawn(Partitions.create(services, replicas), "partitions", Props.empty());
    }

    public void assign(Partitions.Assign assignments) {
        partitions.tell(assignments);
    }

    public ActorRef<ControllerHost.Command> hostController(ControllerServices services) {
        JournalBinding.bind(system, services.journal());
        return spawn(ControllerHost.create(services), "controller-host", Props.empty());
    }

    /** Call it before any replica of the coordinator's topic is assigned. */
    public <S extends CoordinatorShard> ActorRef<CoordinatorRouter.Command<S>> hostCoordinator(
            CoordinatorSpec<S> spec) {
        ActorRef<CoordinatorRouter.Command<S>> router = spawn(
                CoordinatorRouter.create(spec, replicas), spec.contents(), DispatcherSelector.fromConfig(COORDINATORS));
        onReplicasOfTopicChanged.put(spec.topic(), () -> router.tell(new CoordinatorRouter.ReplicasChanged<>()));
        return router;
    }

    /** Completes when every replica has synced and closed its files. */
    public CompletableFuture<Void> stopReplicas() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        partitions.tell(new Partitions.Stop(done));
        return done;
    }

    private <T> ActorRef<T> spawn(Behavior<T> behavior, String name, Props props) {
        return AskPattern.<SpawnProtocol.Command, ActorRef<T>>ask(
                        system,
                        replyTo -> new SpawnProtocol.Spawn<>(behavior, name, props, replyTo),
                        SPAWN_TIMEOUT,
                        system.scheduler())
                .toCompletableFuture()
                .join();
    }

    @Override
    public void close() {
        system.terminate();
        system.getWhenTerminated().toCompletableFuture().join();
    }
}
