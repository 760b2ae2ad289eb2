package dev.varve.node.security;

import dev.varve.proto.metadata.Acl;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Converts between Kafka's ACLs and the stored ones. */
public final class Acls {
    private Acls() {}

    public static Acl toProto(AclBinding binding) {
        return Acl.newBuilder()
                .setResourceType(binding.pattern().resourceType().code())
                .setName(binding.pattern().name())
                .setPatternType(binding.pattern().patternType().code())
                .setPrincipal(binding.entry().principal())
                .setHost(binding.entry().host())
                .setOperation(binding.entry().operation().code())
                .setPermission(binding.entry().permissionType().code())
                .build();
    }

    public static AclBinding fromProto(Acl acl) {
        return new AclBinding(
                new ResourcePattern(
                        ResourceType.fromCode((byte) acl.getResourceType()), acl.getName(), PatternType.fromCode((byte)
                                acl.getPatternType())),
                new AccessControlEntry(
                        acl.getPrincipal(),
                        acl.getHost(),
                        AclOperation.fromCode((byte) acl.getOperation()),
                        AclPermissionType.fromCode((byte) acl.getPermission())));
    }
}
