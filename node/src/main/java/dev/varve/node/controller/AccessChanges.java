package dev.varve.node.controller;

import dev.varve.node.metadata.AccessImage;
import dev.varve.proto.metadata.AccessChanged;
import dev.varve.proto.metadata.Acl;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.ScramUser;
import java.util.List;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.ResourceNotFoundException;

/** Turns changes to ACLs and SCRAM users into events. They are idempotent, so a command may be retried. */
final class AccessChanges {
    static final int MAX_ACLS = 20_000;
    static final int MAX_USERS = 10_000;

    private AccessChanges() {}

    static ControllerResult changeAcls(AccessChanged change, AccessImage image) {
        List<Acl> added = change.getAddedAclsList().stream()
                .distinct()
                .filter(acl -> !image.aclsAt(AccessImage.keyOf(acl.getResourceType(), acl.getName()))
                        .contains(acl))
                .toList();
        if (image.allAcls().count() + added.size() > MAX_ACLS) {
            throw new PolicyViolationException("A cluster holds at most " + MAX_ACLS + " ACLs.");
        }
        return added.isEmpty() && change.getRemovedAclsCount() == 0
                ? ControllerResult.NOTHING_TO_DO
                : ControllerResult.write(MetadataEvent.newBuilder()
                        .setAccessChanged(AccessChanged.newBuilder()
                                .addAllAddedAcls(added)
                                .addAllRemovedAcls(change.getRemovedAclsList())));
    }

    static ControllerResult alterUser(ControllerCommand.AlterUser change, AccessImage image, boolean repeated) {
        ScramUser before = image.users().get(change.getSet().getName());
        if (before == null && image.users().size() >= MAX_USERS) {
            throw new PolicyViolationException("A cluster holds at most " + MAX_USERS + " SCRAM users.");
        }
        ScramUser.Builder after = (before == null ? change.getSet() : before).toBuilder();
        for (int mechanism : change.getRemovedMechanismsList()) {
            if (!after.containsCredentials(mechanism) && !repeated) {
                throw new ResourceNotFoundException("The user has no credential for that mechanism.");
            }
            after.removeCredentials(mechanism);
        }
        return ControllerResult.write(MetadataEvent.newBuilder()
                .setAccessChanged(AccessChanged.newBuilder()
                        .addUsers(after.putAllCredentials(change.getSet().getCredentialsMap()))));
    }
}
