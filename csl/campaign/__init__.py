"""Whom to contact: learn who responds and how much, and weigh that against the cost of a contact."""

from csl.campaign.contacts import select_contacts
from csl.campaign.evaluation import CampaignEvaluation
from csl.campaign.model import CampaignModel

__all__ = ["CampaignEvaluation", "CampaignModel", "select_contacts"]
