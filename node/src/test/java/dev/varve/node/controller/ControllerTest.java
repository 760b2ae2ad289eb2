package dev.varve.node.controller;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import dev.varve.node.metadata.Assignments;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.testing.ThreadStreams;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.journal.Journal;
import dev.varve.replication.journal.JournalBinding;
import java.io.ByteArrayOutputStream;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.ChildFailed;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.junit.jupiter.api.Test;

class ControllerTest {
    @Test
    void itStopsWithoutAStackTraceWhenItsNodeDoesNotLeadTheJournal() {
        ByteArrayOutputStream log = new ByteArrayOutputStream();

        Throwable failure = ThreadStreams.loggingTo(log)
                .start(ControllerTest::runUntilItFails)
                .join();

        assertThat(failure).hasRootCauseMessage("this node does not lead the journal's partition");
        assertThat(log.toString(UTF_8)).doesNotContain("\tat ", "ERROR");
    }

    private static Throwable runUntilItFails() {
        NodeInfo self =
                NodeInfo.newBuilder().setNodeId(1).setMetadataReplicaId(-1).build();
        BootstrapRecord bootstrap = BootstrapRecord.newBuilder().addVoters(self).build();
        ReplicaHandle offline = new LocalReplicas().handleFor(Assignments.ofMetadata(bootstrap, self, new UUID(1, 1)));
        Journal journal = new Journal(offline, Runnable::run, new MetadataView(cause -> {}));
        CompletableFuture<Throwable> failure = new CompletableFuture<>();
        Behavior<String> parent = Behaviors.setup(context -> {
            JournalBinding.bind(context.getSystem(), journal);
            context.watch(context.spawnAnonymous(
                    Controller.create(new ControllerServices(bootstrap, offline, journal, Set::of, Optional.empty()))));
            return Behaviors.receiveSignal((unused, signal) -> {
                if (signal instanceof ChildFailed failed) {
                    failure.complete(failed.getCause());
                }
                return Behaviors.stopped();
            });
        });
        ActorSystem<String> system = ActorSystem.create(
                parent,
                "test",
                ConfigFactory.parseResources("varve-node.conf")
                        .withFallback(ConfigFactory.defaultReference())
                        .resolve());
        eventually().until(system.getWhenTerminated().toCompletableFuture()::isDone);
        return failure.getNow(null);
    }
}
