/** Handlers for ACLs, SCRAM users and quotas. */
@NullMarked
package dev.varve.node.kafka.acl;

import org.jspecify.annotations.NullMarked;
