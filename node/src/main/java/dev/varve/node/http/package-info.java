/** The HTTP port: the JSON API, the console's files, metrics and health checks. */
@NullMarked
package dev.varve.node.http;

import org.jspecify.annotations.NullMarked;
