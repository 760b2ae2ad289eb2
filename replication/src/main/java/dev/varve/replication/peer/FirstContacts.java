package dev.varve.replication.peer;

import java.util.List;

/**
 * What a node's settings say about finding its cluster, or founding one.
 *
 * @param mayVote false for {@code process.roles=broker}
 * @param listenMs how long the peer port must have been open before this node founds a cluster. The members of a
 *     cluster that it was wiped out of call it within that time
 */
public record FirstContacts(List<Contact> contacts, boolean mayVote, long listenMs) {}
