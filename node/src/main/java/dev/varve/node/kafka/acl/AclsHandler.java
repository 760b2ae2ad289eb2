package dev.varve.node.kafka.acl;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.controller.ControllerClient;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.node.security.Acls;
import dev.varve.proto.metadata.AccessChanged;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.SecurityDisabledException;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreateAclsResponseData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeAclsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsResponse;
import org.apache.kafka.common.requests.DescribeAclsResponse;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;

/** CreateAcls, DescribeAcls and DeleteAcls. */
public record AclsHandler(ClusterState cluster, ControllerClient controller, boolean enforced) {
    private static final int TIMEOUT_MS = 20_000;
    private static final int MAX_CHARS = 1000;
    /** Bounded, because each filter is matched against every ACL. */
    private static final int MAX_FILTERS = 1000;

    public void create(CreateAclsRequestData request, RequestContext context) {
        requireEnforced();
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        AccessChanged.Builder change = command.getChangeAclsBuilder();
        List<Optional<String>> problems =
                request.creations().stream().map(AclsHandler::problemWith).toList();
        IntStream.range(0, problems.size())
                .filter(at -> problems.get(at).isEmpty())
                .forEach(at -> change.addAddedAcls(Acls.toProto(
                        CreateAclsRequest.aclBinding(request.creations().get(at)))));
        context.replyWhen(controller
                .execute(command.build(), TIMEOUT_MS)
                .thenApply(reply -> new CreateAclsResponseData()
                        .setResults(problems.stream()
                                .map(problem -> new CreateAclsResponseData.AclCreationResult()
                                        .setErrorCode(
                                                problem.isPresent()
                                                        ? Errors.INVALID_REQUEST.code()
                                                        : (short) reply.getErrorCode())
                                        .setErrorMessage(problem.orElse(TopicCommands.messageOf(reply))))
                                .toList())));
    }

    private static Optional<String> problemWith(CreateAclsRequestData.AclCreation acl) {
        ResourceType type = ResourceType.fromCode(acl.resourceType());
        AclOperation operation = AclOperation.fromCode(acl.operation());
        AclPermissionType permission = AclPermissionType.fromCode(acl.permissionType());
        if (type.isUnknown()
                || type == ResourceType.ANY
                || !PatternType.fromCode(acl.resourcePatternType()).isSpecific()
                || operation.isUnknown()
                || operation == AclOperation.ANY
                || permission.isUnknown()
                || permission == AclPermissionType.ANY) {
            return Optional.of("An ACL needs a definite resource type, pattern type, operation and permission.");
        }
        if (Stream.of(acl.resourceName(), acl.principal(), acl.host())
                .anyMatch(text -> text.isEmpty() || text.length() > MAX_CHARS)) {
            return Optional.of("An ACL's resource, principal and host each have 1 to " + MAX_CHARS + " characters.");
        }
        // Any other principal would match nobody, and a DENY that matches nobody leaves access open.
        if (!acl.principal().startsWith("User:")) {
            return Optional.of("The principal must be User:NAME or User:*.");
        }
        InetAddress address = NetUtil.createInetAddressFromIpAddressString(acl.host());
        if (!acl.host().equals("*")
                && (address == null || !address.getHostAddress().equals(acl.host()))) {
            return Optional.of("The host must be * or one IP address"
                    + (address == null ? "." : ", written as " + address.getHostAddress() + "."));
        }
        return type == ResourceType.CLUSTER && !acl.resourceName().equals(Access.CLUSTER)
                ? Optional.of("The cluster's name in an ACL is " + Access.CLUSTER + ".")
                : Optional.empty();
    }

    public void describe(DescribeAclsRequestData request, RequestContext context) {
        requireEnforced();
        context.reply(new DescribeAclsResponseData()
                .setErrorMessage(null)
                .setResources(DescribeAclsResponse.aclsResources(allAcls().stream()
                        .filter(filterOf(new DeleteAclsRequestData.DeleteAclsFilter()
                                .setResourceTypeFilter(request.resourceTypeFilter())
                                .setResourceNameFilter(request.resourceNameFilter())
                                .setPatternTypeFilter(request.patternTypeFilter())
                                .setPrincipalFilter(request.principalFilter())
                                .setHostFilter(request.hostFilter())
                                .setOperation(request.operation())
                                .setPermissionType(request.permissionType()))::matches)
                        .toList())));
    }

    public void delete(DeleteAclsRequestData request, RequestContext context) {
        requireEnforced();
        if (request.filters().size() > MAX_FILTERS) {
            throw new PolicyViolationException("A request has at most " + MAX_FILTERS + " filters.");
        }
        List<AclBindingFilter> filters =
                request.filters().stream().map(AclsHandler::filterOf).toList();
        // An empty change goes through the controller first, which brings this node up to date. Otherwise the filters
        // could miss a new ACL.
        context.replyWhen(remove(List.of()).thenComposeAsync(current -> {
            Set<AclBinding> left =
                    new LinkedHashSet<>(current.getErrorCode() == Errors.NONE.code() ? allAcls() : List.of());
            List<List<AclBinding>> matches = new ArrayList<>();
            for (AclBindingFilter filter : filters) {
                matches.add(left.stream().filter(filter::matches).toList());
                matches.get(matches.size() - 1).forEach(left::remove);
            }
            return (current.getErrorCode() == Errors.NONE.code()
                            ? remove(matches.stream().flatMap(List::stream).toList())
                            : completedFuture(current))
                    .thenApply(reply -> new DeleteAclsResponseData()
                            .setFilterResults(matches.stream()
                                    .map(matched -> resultOf(matched, reply))
                                    .toList()));
        }));
    }

    private CompletableFuture<ControllerReply> remove(List<AclBinding> acls) {
        return controller.execute(
                ControllerCommand.newBuilder()
                        .setChangeAcls(AccessChanged.newBuilder()
                                .addAllRemovedAcls(
                                        acls.stream().map(Acls::toProto).toList()))
                        .build(),
                TIMEOUT_MS);
    }

    private static DeleteAclsResponseData.DeleteAclsFilterResult resultOf(
            List<AclBinding> matched, ControllerReply reply) {
        return new DeleteAclsResponseData.DeleteAclsFilterResult()
                .setErrorCode((short) reply.getErrorCode())
                .setErrorMessage(TopicCommands.messageOf(reply))
                .setMatchingAcls(
                        reply.getErrorCode() != Errors.NONE.code()
                                ? List.of()
                                : matched.stream()
                                        .map(acl -> DeleteAclsResponse.matchingAcl(acl, ApiError.NONE))
                                        .toList());
    }

    private List<AclBinding> allAcls() {
        return cluster.image().access().allAcls().map(Acls::fromProto).toList();
    }

    private static AclBindingFilter filterOf(DeleteAclsRequestData.DeleteAclsFilter asked) {
        AclBindingFilter filter = new AclBindingFilter(
                new ResourcePatternFilter(
                        ResourceType.fromCode(asked.resourceTypeFilter()),
                        asked.resourceNameFilter(),
                        PatternType.fromCode(asked.patternTypeFilter())),
                new AccessControlEntryFilter(
                        asked.principalFilter(),
                        asked.hostFilter(),
                        AclOperation.fromCode(asked.operation()),
                        AclPermissionType.fromCode(asked.permissionType())));
        if (filter.isUnknown()) {
            throw new InvalidRequestException("a filter of ACLs has a code that means nothing");
        }
        return filter;
    }

    private void requireEnforced() {
        if (!enforced) {
            throw new SecurityDisabledException("This node has no authorizer.class.name.");
        }
    }
}
