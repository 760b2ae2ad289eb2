/** TLS, logins, ACLs and hostile clients. */
package dev.varve.it.security;
