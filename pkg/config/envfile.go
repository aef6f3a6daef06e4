package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// EnvPath is the file that holds bureau's keys: the one that the operator named, or the checkout's .env.
func (c *Config) EnvPath() string { return cmp.Or(c.namedEnvFile, c.checkoutEnvPath()) }

// EnvName is EnvPath as people know it: from the root if it is in the checkout.
func (c *Config) EnvName() string { return strings.TrimPrefix(c.EnvPath(), c.Root+"/") }

func (c *Config) checkoutEnvPath() string { return filepath.Join(c.Root, ".env") }

// mayHoldKeys reports whether the path leads to either file.
func (c *Config) mayHoldKeys(path string) bool {
	return sameFile(path, c.EnvPath()) || sameFile(path, c.checkoutEnvPath())
}

// EnvPathOf is EnvPath for another checkout, even one whose configuration does not load.
func EnvPathOf(root string) string {
	c := &Config{Root: root}
	_ = c.findEnvFile()
	return c.EnvPath()
}

// findEnvFile comes before the configuration is checked, since the keys are needed to report its faults.
func (c *Config) findEnvFile() (err error) {
	c.checkoutEnv, err = readDotenv(c.checkoutEnvPath())
	if err != nil {
		return err
	}
	c.dotenv = c.checkoutEnv
	var file struct {
		Repo struct {
			EnvFile string `json:"env_file"`
		}
	}
	path, _ := c.absolute(cmp.Or(strings.TrimSpace(c.Getenv("BUREAU_CONFIG")), ".bureau.json"))
	data, _ := ReadText(path)
	_ = json.Unmarshal(data, &file) // loadFile reports what is wrong
	if name := strings.TrimSpace(cmp.Or(c.Getenv("BUREAU_ENV_FILE"), file.Repo.EnvFile)); name != "" && name != "null" {
		c.namedEnvFile, err = c.absolute(name)
	}
	return err
}

func (c *Config) loadEnvFile() (err error) {
	if err := c.findEnvFile(); err != nil || c.namedEnvFile == "" {
		return err
	}
	if info, err := os.Stat(c.namedEnvFile); err != nil || info.IsDir() {
		return fmt.Errorf("there is no file of keys at %s; create it, or correct repo.env_file or BUREAU_ENV_FILE", c.namedEnvFile)
	}
	c.dotenv, err = readDotenv(c.namedEnvFile)
	if chosen := c.checkoutEnv["BUREAU_CONFIG"]; err == nil && chosen.isSet() { // it led to this file
		c.dotenv["BUREAU_CONFIG"] = chosen
	}
	return err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
