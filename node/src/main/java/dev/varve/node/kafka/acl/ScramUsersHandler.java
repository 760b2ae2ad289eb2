package dev.varve.node.kafka.acl;

import static java.util.stream.Collectors.groupingBy;

import dev.varve.node.controller.ControllerClient;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Users;
import dev.varve.node.util.Futures;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.ScramUser;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.DuplicateResourceException;
import org.apache.kafka.common.errors.UnacceptableCredentialException;
import org.apache.kafka.common.errors.UnsupportedSaslMechanismException;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData.ScramCredentialDeletion;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData.ScramCredentialUpsertion;
import org.apache.kafka.common.message.AlterUserScramCredentialsResponseData;
import org.apache.kafka.common.message.AlterUserScramCredentialsResponseData.AlterUserScramCredentialsResult;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData.CredentialInfo;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData.DescribeUserScramCredentialsResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;

/** AlterUserScramCredentials and DescribeUserScramCredentials. */
public record ScramUsersHandler(ClusterState cluster, ControllerClient controller) {
    private static final int TIMEOUT_MS = 20_000;
    private static final int MAX_NAME_CHARS = 1000;
    private static final int MAX_SALT_BYTES = 1024;

    public void alter(AlterUserScramCredentialsRequestData request, RequestContext context) {
        Map<String, List<ScramCredentialDeletion>> deletions =
                request.deletions().stream().collect(groupingBy(ScramCredentialDeletion::name));
        Map<String, List<ScramCredentialUpsertion>> upsertions =
                request.upsertions().stream().collect(groupingBy(ScramCredentialUpsertion::name));
        List<CompletableFuture<AlterUserScramCredentialsResult>> results = Stream.concat(
                        deletions.keySet().stream(), upsertions.keySet().stream())
                .distinct()
                .map(user -> alter(
                                user, deletions.getOrDefault(user, List.of()), upsertions.getOrDefault(user, List.of()))
                        .thenApply(reply -> new AlterUserScramCredentialsResult()
                                .setUser(user)
                                .setErrorCode((short) reply.getErrorCode())
                                .setErrorMessage(TopicCommands.messageOf(reply))))
                .toList();
        context.replyWhen(
                Futures.all(results).thenApply(all -> new AlterUserScramCredentialsResponseData().setResults(all)));
    }

    private CompletableFuture<ControllerReply> alter(
            String user, List<ScramCredentialDeletion> deletions, List<ScramCredentialUpsertion> upsertions) {
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        ScramUser.Builder set = command.getAlterUserBuilder().getSetBuilder().setName(user);
        try {
            if (user.isEmpty() || user.length() > MAX_NAME_CHARS) {
                throw new UnacceptableCredentialException("A user's name has 1 to " + MAX_NAME_CHARS + " characters.");
            }
            if (!DuplicateEntries.among(Stream.concat(
                            deletions.stream().map(ScramCredentialDeletion::mechanism),
                            upsertions.stream().map(ScramCredentialUpsertion::mechanism)))
                    .isEmpty()) {
                throw new DuplicateResourceException("The request changes one credential twice.");
            }
            deletions.forEach(deletion -> command.getAlterUserBuilder()
                    .addRemovedMechanisms(mechanismOf(deletion.mechanism()).type()));
            upsertions.forEach(upsertion -> set.putCredentials(upsertion.mechanism(), credentialOf(upsertion)));
        } catch (ApiException e) {
            return TopicCommands.refuse(Errors.forException(e), String.valueOf(e.getMessage()));
        }
        return controller.execute(command.build(), TIMEOUT_MS);
    }

    private static ScramUser.Credential credentialOf(ScramCredentialUpsertion given) {
        ScramMechanism scram = mechanismOf(given.mechanism());
        if (given.iterations() < scram.minIterations() || given.iterations() > scram.maxIterations()) {
            throw new UnacceptableCredentialException(
                    "The iterations must be from %d to %d.".formatted(scram.minIterations(), scram.maxIterations()));
        }
        if (given.salt().length == 0 || given.salt().length > MAX_SALT_BYTES || given.saltedPassword().length == 0) {
            throw new UnacceptableCredentialException(
                    "A credential needs a password, and a salt of 1 to " + MAX_SALT_BYTES + " bytes.");
        }
        return Users.credentialOf(scram, given.salt(), given.saltedPassword(), given.iterations());
    }

    private static ScramMechanism mechanismOf(byte type) {
        return Stream.of(ScramMechanism.values())
                .filter(scram -> scram.type() == type)
                .findFirst()
                .orElseThrow(() -> new UnsupportedSaslMechanismException("There is no such SCRAM mechanism."));
    }

    public void describe(DescribeUserScramCredentialsRequestData request, RequestContext context) {
        Map<String, ScramUser> users = cluster.image().access().users();
        List<String> asked = request.users() == null || request.users().isEmpty()
                ? List.copyOf(users.keySet())
                : request.users().stream().map(user -> user.name()).toList();
        Set<String> repeated = DuplicateEntries.among(asked.stream());
        context.reply(new DescribeUserScramCredentialsResponseData()
                .setErrorMessage(null)
                .setResults(asked.stream()
                        .distinct()
                        .map(name -> {
                            var result = new DescribeUserScramCredentialsResult()
                                    .setUser(name)
                                    .setErrorMessage(null);
                            ScramUser user = users.get(name);
                            if (user == null || repeated.contains(name)) {
                                return repeated.contains(name)
                                        ? result.setErrorCode(Errors.DUPLICATE_RESOURCE.code())
                                                .setErrorMessage("The request names this user twice.")
                                        : result.setErrorCode(Errors.RESOURCE_NOT_FOUND.code())
                                                .setErrorMessage("The user does not exist.");
                            }
                            new TreeMap<>(user.getCredentialsMap())
                                    .forEach((mechanism, credential) -> result.credentialInfos()
                                            .add(new CredentialInfo()
                                                    .setMechanism(mechanism.byteValue())
                                                    .setIterations(credential.getIterations())));
                            return result;
                        })
                        .toList()));
    }
}
