package dev.varve.node.config;

import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;

/** {@code process.roles}. It does not make a node a voter: only founding a cluster or the metadata does. */
public enum ProcessRoles {
    /** Never founds a cluster. */
    BROKER,

    /** A dedicated controller, which has no client listener and holds no topic's replicas. */
    CONTROLLER,

    COMBINED;

    static final String KEY = "process.roles";

    static ProcessRoles read(NodeProperties file, ProcessRoles whenUnset) {
        Set<String> roles = file.list(KEY).stream()
                .map(role -> role.toLowerCase(Locale.ROOT))
                .collect(Collectors.toSet());
        if (!Set.of("broker", "controller").containsAll(roles)) {
            throw ConfigException.badValue(
                    KEY, file.text(KEY).orElseThrow(), "must be broker, controller, or broker,controller");
        }
        return switch (roles.size()) {
            case 0 -> whenUnset;
            case 1 -> roles.contains("broker") ? BROKER : CONTROLLER;
            default -> COMBINED;
        };
    }
}
