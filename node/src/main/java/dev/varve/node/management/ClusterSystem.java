package dev.varve.node.management;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.varve.node.config.Address;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.security.PeerAuthenticator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.StreamSupport;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;
import org.apache.pekko.actor.AddressFromURIString;
import org.apache.pekko.actor.BootstrapSetup;
import org.apache.pekko.actor.setup.ActorSystemSetup;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.eventstream.EventStream;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.cluster.Member;
import org.apache.pekko.cluster.MemberStatus;
import org.apache.pekko.cluster.typed.Cluster;
import org.apache.pekko.cluster.typed.Down;
import org.apache.pekko.cluster.typed.Join;
import org.apache.pekko.remote.artery.ThisActorSystemQuarantinedEvent;
import org.apache.pekko.remote.artery.tcp.SSLEngineProvider;
import org.apache.pekko.remote.artery.tcp.SSLEngineProviderSetup;

/** One actor system of this node in a Pekko Cluster. It joins and downs only when {@link Membership} says so. */
final class ClusterSystem {
    private final ActorSystem<ReplicaQuery.Start> system;
    private final Cluster cluster;
    private final AtomicBoolean quarantined = new AtomicBoolean();

    /** Blocks until it listens behind the port, and throws if it cannot. */
    ClusterSystem(
            ServerConfig config,
            ClusterPort port,
            ReplicaQueryService queryService,
            Optional<PeerAuthenticator> trust) {
        Config settings = ConfigFactory.parseMap(addressOf(config, port))
                .withFallback(ConfigFactory.parseMap(Map.of(
                        "pekko.remote.artery.transport",
                        trust.filter(PeerAuthenticator::encryptsClusterPort).isPresent() ? "tls-tcp" : "tcp")))
                .withFallback(ConfigFactory.parseResources("varve-management.conf"))
                .withFallback(ConfigFactory.defaultReference())
                .resolve();
        ActorSystemSetup setUp = ActorSystemSetup.create(BootstrapSetup.create(settings));
        system = ActorSystem.create(
                guardian(config.nodeId(), queryService, quarantined),
                "varve-management",
                trust.map(peers -> setUp.and(SSLEngineProviderSetup.create(unused -> new Engines(peers))))
                        .orElse(setUp));
        cluster = Cluster.get(system);
    }

    private static Map<String, Object> addressOf(ServerConfig config, ClusterPort port) {
        Address inner = port.chooseTarget();
        return Map.of(
                "pekko.remote.artery.canonical.hostname",
                inBrackets(config.peerListener().advertised().host()),
                "pekko.remote.artery.canonical.port",
                port.port(),
                "pekko.remote.artery.bind.hostname",
                inBrackets(inner.host()),
                "pekko.remote.artery.bind.port",
                inner.port());
    }

    private record Engines(PeerAuthenticator trust) implements SSLEngineProvider {
        @Override
        public SSLEngine createServerSSLEngine(String host, int port) {
            return trust.forServer();
        }

        @Override
        public SSLEngine createClientSSLEngine(String host, int port) {
            return trust.towards(host.replaceAll("^\\[|]$", ""), port);
        }

        @Override
        public scala.Option<Throwable> verifyClientSession(String host, SSLSession session) {
            return scala.Option.apply(trust.objectionTo(session).orElse(null));
        }

        @Override
        public scala.Option<Throwable> verifyServerSession(String host, SSLSession session) {
            return verifyClientSession(host, session);
        }
    }

    private static String inBrackets(String host) {
        return host.contains(":") ? "[" + host + "]" : host;
    }

    private static Behavior<ReplicaQuery.Start> guardian(
            int nodeId, ReplicaQueryService queryService, AtomicBoolean quarantined) {
        return Behaviors.setup(context -> {
            context.spawn(ReplicaQueryActor.create(nodeId, queryService), "inspector");
            ActorRef<ThisActorSystemQuarantinedEvent> watcher = context.spawn(
                    Behaviors.<ThisActorSystemQuarantinedEvent>receiveMessage(event -> {
                        quarantined.set(true);
                        return Behaviors.same();
                    }),
                    "quarantine");
            context.getSystem()
                    .eventStream()
                    .tell(new EventStream.Subscribe<>(ThisActorSystemQuarantinedEvent.class, watcher));
            return Behaviors.receiveMessage(start -> {
                context.spawnAnonymous(ReplicaQuery.create(start));
                return Behaviors.same();
            });
        });
    }

    void ask(ReplicaQuery.Start query) {
        system.tell(query);
    }

    String address() {
        return cluster.selfMember().address().toString();
    }

    long uid() {
        return cluster.selfMember().uniqueAddress().longUid();
    }

    void join(String address) {
        cluster.manager().tell(Join.create(AddressFromURIString.parse(address)));
    }

    /** The uids of the members that are not on their way out. */
    List<Long> members() {
        return StreamSupport.stream(cluster.state().getMembers().spliterator(), false)
                .filter(member -> !member.status().equals(MemberStatus.down()))
                .map(member -> member.uniqueAddress().longUid())
                .toList();
    }

    Set<Member> unreachable() {
        return cluster.state().getUnreachable();
    }

    void down(Member member) {
        cluster.manager().tell(new Down(member.address()));
    }

    /** Whether it was downed, removed or quarantined, after which it can never be a member again. */
    boolean isExcluded() {
        return quarantined.get()
                || cluster.isTerminated()
                || cluster.selfMember().status().equals(MemberStatus.down());
    }

    CompletableFuture<?> terminate() {
        system.terminate();
        return system.getWhenTerminated().toCompletableFuture();
    }
}
