package dev.varve.node.metadata;

import dev.varve.proto.metadata.AccessChanged;
import dev.varve.proto.metadata.Acl;
import dev.varve.proto.metadata.ScramUser;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.pcollections.HashTreePSet;
import org.pcollections.PSet;
import org.pcollections.PSortedMap;
import org.pcollections.TreePMap;

/**
 * The ACLs and the SCRAM users. Immutable.
 *
 * @param acls by {@link #keyOf} their resource, so that a name's prefixes sort just before it
 * @param users each with its credential for each mechanism
 */
public record AccessImage(PSortedMap<String, PSet<Acl>> acls, PSortedMap<String, ScramUser> users) {
    static final AccessImage EMPTY = new AccessImage(TreePMap.empty(), TreePMap.empty());

    public static String keyOf(int resourceType, String name) {
        return (char) resourceType + name;
    }

    public Stream<Acl> allAcls() {
        return acls.values().stream().flatMap(Set::stream);
    }

    public Set<Acl> aclsAt(String key) {
        return acls.getOrDefault(key, HashTreePSet.empty());
    }

    public Optional<ScramUser.Credential> credential(String user, int mechanism) {
        return Optional.ofNullable(users.get(user))
                .map(found -> found.getCredentialsMap().get(mechanism));
    }

    AccessImage apply(AccessChanged change) {
        PSortedMap<String, PSet<Acl>> nextAcls = acls;
        for (Acl acl : change.getAddedAclsList()) {
            String key = keyOf(acl.getResourceType(), acl.getName());
            nextAcls = nextAcls.plus(
                    key, nextAcls.getOrDefault(key, HashTreePSet.empty()).plus(acl));
        }
        for (Acl acl : change.getRemovedAclsList()) {
            String key = keyOf(acl.getResourceType(), acl.getName());
            PSet<Acl> left = nextAcls.getOrDefault(key, HashTreePSet.empty()).minus(acl);
            nextAcls = left.isEmpty() ? nextAcls.minus(key) : nextAcls.plus(key, left);
        }
        PSortedMap<String, ScramUser> nextUsers = users;
        for (ScramUser user : change.getUsersList()) {
            nextUsers = user.getCredentialsCount() == 0
                    ? nextUsers.minus(user.getName())
                    : nextUsers.plus(user.getName(), user);
        }
        return new AccessImage(nextAcls, nextUsers);
    }

    AccessChanged toEvent() {
        return AccessChanged.newBuilder()
                .addAllAddedAcls(allAcls().toList())
                .addAllUsers(users.values())
                .build();
    }

    @Override
    public String toString() {
        return "ACLs and " + users.size() + " users";
    }
}
