//! Which nodes share their wakes.

use async_trait::async_trait;
use goal_core::Guards;
use serde_json::json;
use tokio_postgres::Row;

use super::PostgresStore;
use super::lease::Terms;
use crate::rows::Fallible;
use crate::{Claim, Config, Node, StoreError, Team, Teams};

const FIND: &str = "SELECT settings, salt, guards, (SELECT count(*) FROM anet_members WHERE node = name),
    (SELECT count(*) FROM anet_leases WHERE team = name AND starts_with(key, 'node ') AND expires > now()),
    anet_team($1, $2, $3) = name FROM anet_teams WHERE name = $3";

const JOIN: &str = "WITH team AS (INSERT INTO anet_teams VALUES ($3, $4, $5, $6) ON CONFLICT DO NOTHING),
    member AS (INSERT INTO anet_members VALUES ($1, $2, $3) ON CONFLICT DO NOTHING)
    UPDATE anet_goals SET team = $3 WHERE team = $1 || $2 || '/' || $3";

const LEAVE: &str =
    "WITH member AS (DELETE FROM anet_members WHERE (site, project, node) = ($1, $2, $3) RETURNING node),
    team AS (DELETE FROM anet_teams WHERE name IN (SELECT node FROM member)
        AND (SELECT count(*) FROM anet_members WHERE node = $3) = 1 RETURNING name)
    UPDATE anet_goals SET site = $1, project = $2, team = $1 || $2 || '/' || $3
    WHERE team = $3 AND (EXISTS (SELECT FROM team) OR NOT portable AND (site, project) = ($1, $2))";

fn team(row: &Row) -> Fallible<(Team, bool)> {
    let number = |column| row.try_get::<_, i64>(column).map(|number| number as u64);
    let team = Team {
        settings: serde_json::from_str(row.try_get(0)?)?,
        salt: number(1)?,
        guards: serde_json::from_str(row.try_get(2)?)?,
        members: number(3)?,
        running: number(4)?,
    };
    Ok((team, row.try_get(5)?))
}

#[async_trait]
impl Teams for PostgresStore {
    fn address(&self) -> &str {
        &self.link.shown
    }

    async fn find(&self, node: &Node) -> Result<Option<(Team, bool)>, StoreError> {
        Ok(self
            .link
            .read(FIND, &[&self.site, &node.project.to_string_lossy(), &node.name], team)
            .await?
            .pop())
    }

    async fn join(&self, node: &Node, settings: &Config, salt: u64) -> Result<Team, StoreError> {
        let [settings, guards] =
            [json!(settings.without_secrets()), json!(Guards::default())].map(|json| json.to_string());
        self.link
            .rows(
                JOIN,
                &[
                    &self.site,
                    &node.project.to_string_lossy(),
                    &node.name,
                    &settings,
                    &(salt as i64),
                    &guards,
                ],
            )
            .await?;
        Ok(self.find(node).await?.ok_or(StoreError::Conflict)?.0)
    }

    async fn leave(&self, node: &Node) -> Result<(), StoreError> {
        self.link.rows(LEAVE, &[&self.site, &node.project.to_string_lossy(), &node.name]).await.map(drop)
    }

    async fn lock(&self, node: &Node) -> Result<Box<dyn Claim>, StoreError> {
        self.lease(Terms {
            key: format!("desk {}", node.name),
            team: String::new(),
            topic: None,
            local: None,
            place: None,
        })
        .await
    }

    async fn set_guards(&self, node: &Node, guards: &Guards) -> Result<(), StoreError> {
        let update = "UPDATE anet_teams SET guards = $2 WHERE name = $1";
        self.link.rows(update, &[&node.name, &json!(guards).to_string()]).await.map(drop)
    }
}
