package dev.varve.node.config;

import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The authorizer's settings: whether ACLs are enforced, {@code super.users} and {@code allow.everyone.if.no.acl.found}.
 */
public record AccessPolicy(boolean enforced, Set<String> superUsers, boolean openWithoutAcls) {
    private static final String STANDARD = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";

    static AccessPolicy read(NodeProperties file, Listener peers) {
        file.check("authorizer.class.name", ValueType.oneOf(STANDARD).check());
        boolean enforced = file.text("authorizer.class.name").isPresent();
        // Entries are separated by semicolons, because a distinguished name has commas.
        Set<String> superUsers = Stream.of(file.text("super.users").orElse("").split(";", -1))
                .map(String::strip)
                .filter(user -> !user.isEmpty())
                .map(user -> {
                    if (!user.matches("(?i)User:\\S.*") || user.matches("(?i).*,\\s*User:.*")) {
                        throw ConfigException.badValue(
                                "super.users", user, "each entry must be User:NAME, with semicolons between");
                    }
                    return "User" + user.substring(user.indexOf(':'));
                })
                .collect(Collectors.toUnmodifiableSet());
        boolean open = file.flag("allow.everyone.if.no.acl.found", false);
        // With TLS or SASL between nodes, super.users also says who is a node.
        if (!enforced
                && ((!superUsers.isEmpty()
                                && peers.protection().tls() == null
                                && peers.protection().login() == null)
                        || file.text("allow.everyone.if.no.acl.found").isPresent())) {
            file.warn(
                    "EVERY CLIENT MAY DO EVERYTHING: super.users and allow.everyone.if.no.acl.found need authorizer.class.name="
                            + STANDARD);
        }
        return new AccessPolicy(enforced, superUsers, open);
    }
}
