/** Handlers for ACLs and SCRAM users. */
@NullMarked
package dev.varve.node.kafka.acl;

import org.jspecify.annotations.NullMarked;
