package dev.varve.node.config;

import dev.varve.node.util.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A node's first contacts: where it looks for its cluster, and who founds one if there is none. The metadata says who
 * votes after that. Once the listeners are known, exactly one of the two lists has entries.
 *
 * @param voters {@code controller.quorum.voters}, or only this node if the file names no other
 * @param bootstrapServers {@code controller.quorum.bootstrap.servers}
 */
public record QuorumConfig(Map<Integer, Address> voters, List<Address> bootstrapServers) {
    public static final String VOTERS = "controller.quorum.voters";
    public static final String BOOTSTRAP_SERVERS = "controller.quorum.bootstrap.servers";

    private static final Pattern VOTER = Pattern.compile("([0-9]{1,9})@(.*)");

    static QuorumConfig read(NodeProperties file) {
        Map<Integer, Address> voters = voters(file);
        List<String> servers = file.list(BOOTSTRAP_SERVERS);
        return new QuorumConfig(
                voters,
                voters.isEmpty()
                        ? servers.stream().map(QuorumConfig::server).distinct().toList()
                        : List.of());
    }

    /** Whether the node knows of no other, and so founds a cluster alone if nobody calls it. */
    public boolean namesOnly(int nodeId) {
        return voters.keySet().equals(Set.of(nodeId));
    }

    boolean isEmpty() {
        return voters.isEmpty() && bootstrapServers.isEmpty();
    }

    /**
     * Whether this is the file of a single node, such as Kafka's sample. That has to be known before anything listens,
     * because such a node may keep its controller listener on loopback. In any other list a node finds itself by asking.
     */
    boolean leadsOnlyTo(Address bound, Address advertised) {
        return isEmpty()
                || (bootstrapServers.size() == 1
                        && (bootstrapServers.contains(advertised) || isSocket(bootstrapServers.get(0), bound)));
    }

    private static boolean isSocket(Address server, Address bound) {
        try {
            InetAddress host = InetAddress.getByName(server.host());
            boolean sameHost = bound.isWildcard()
                    ? host.isLoopbackAddress() || NetworkInterface.getByInetAddress(host) != null
                    // The second is Kafka's sample with only its listeners edited.
                    : host.equals(bound.resolve().getAddress()) || (host.isLoopbackAddress() && !bound.isLoopback());
            return sameHost && server.port() == bound.port();
        } catch (IOException e) {
            return false;
        }
    }

    private static Address server(String entry) {
        return Address.parse(entry)
                .filter(parsed -> !parsed.isWildcard())
                .orElseThrow(() -> new ConfigException("%s has %s, but each entry must be HOST:PORT; ids belong in %s"
                        .formatted(BOOTSTRAP_SERVERS, Text.quote(entry), VOTERS)));
    }

    private static Map<Integer, Address> voters(NodeProperties file) {
        Map<Integer, Address> voters = new HashMap<>();
        for (String entry : file.list(VOTERS)) {
            Matcher parts = VOTER.matcher(entry);
            Address address = (parts.matches() ? Address.parse(parts.group(2)) : Optional.<Address>empty())
                    .filter(parsed -> !parsed.isWildcard())
                    .orElseThrow(() -> new ConfigException(
                            "%s has %s, but each entry must be ID@HOST:PORT".formatted(VOTERS, Text.quote(entry))));
            if (voters.containsValue(address) || voters.put(Integer.valueOf(parts.group(1)), address) != null) {
                throw new ConfigException(
                        "%s repeats the id or the address of %s".formatted(VOTERS, Text.quote(entry)));
            }
        }
        return Map.copyOf(voters);
    }
}
