package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/waltide/waltide/internal/testdb"
)

const clickHouseImage = "clickhouse/clickhouse-server:26.7"

// inContainers calls use with the official images running in Docker.
func inContainers(ctx context.Context, durable bool, use func(servers) error) (err error) {
	password := rand.Text() // Docker publishes the ports on every interface.
	args := []string{"postgres"}
	for name, value := range testdb.PostgresSettings(durable) {
		args = append(args, "-c", name+"="+value)
	}
	postgres, err := testcontainers.Run(ctx, "postgres:"+cmp.Or(os.Getenv("PG_VERSION"), "18"),
		testcontainers.WithCmd(args...),
		testcontainers.WithEnv(map[string]string{"POSTGRES_PASSWORD": password}),
		testcontainers.WithExposedPorts("5432/tcp"),
		testcontainers.WithWaitStrategy(wait.ForExec([]string{"pg_isready", "--host=127.0.0.1"})))
	defer func() { err = errors.Join(err, testcontainers.TerminateContainer(postgres)) }()
	if err != nil {
		return err
	}
	clickHouse, err := testcontainers.Run(ctx, clickHouseImage,
		testcontainers.WithEnv(map[string]string{"CLICKHOUSE_PASSWORD": password}),
		testcontainers.WithExposedPorts("9000/tcp", "8123/tcp"),
		testcontainers.WithWaitStrategy(wait.ForHTTP("/ping").WithPort("8123/tcp")))
	defer func() { err = errors.Join(err, testcontainers.TerminateContainer(clickHouse)) }()
	if err != nil {
		return err
	}

	source, sourceErr := postgres.PortEndpoint(ctx, "5432/tcp", "")
	native, nativeErr := clickHouse.PortEndpoint(ctx, "9000/tcp", "")
	http, httpErr := clickHouse.PortEndpoint(ctx, "8123/tcp", "")
	if err := errors.Join(sourceErr, nativeErr, httpErr); err != nil {
		return err
	}
	return use(servers{
		postgres:       fmt.Sprintf("postgres://postgres:%s@%s/postgres", password, source),
		clickHouse:     fmt.Sprintf("clickhouse://default:%s@%s/", password, native),
		clickHouseHTTP: fmt.Sprintf("http://default:%s@%s", password, http),
	})
}
